//! The host side of the ABI: loads a library and reads its function descriptors.

use std::fmt::{self, Display, Formatter};
use std::fs::File;
use std::io::Read;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use libloading::Library;

use super::NOT_A_PLUGIN_MESSAGE;
use super::abi::{self, Text};
use super::kernel::{self, collect_messages};
use crate::function::{Function, Overload, Parameter};
use crate::{Error, Result};

const JAVA_ARCHIVE_MESSAGE: &str = "a Java archive cannot be loaded. Port its functions to Rust \
    (`udtf new NAME` creates a crate), set `class = \"its.java.Class\"` on each, and load the library that \
    `cargo build` produces instead of the JAR";

/// Loads a plug-in, and returns its functions sorted by name.
///
/// Loading a library runs its code with the privileges of this process. It stays loaded until the process exits.
pub fn load(path: &Path) -> Result<Vec<Arc<Function>>, LoadError> {
    load_functions(path).map_err(|cause| LoadError { path: path.to_owned(), cause: cause.to_string() })
}

fn load_functions(path: &Path) -> Result<Vec<Arc<Function>>> {
    check_library_file(path)?;
    // The dynamic loader does not search the working directory for a bare file name.
    let path = path.canonicalize()?;
    // SAFETY: loading runs arbitrary initializers; the user trusts the library by passing its path.
    let library = ManuallyDrop::new(unsafe { Library::new(path.as_os_str()) }?);
    let not_a_plugin = |_| NOT_A_PLUGIN_MESSAGE;
    // SAFETY: this signature is the same in every version.
    let version = unsafe { library.get::<extern "C" fn() -> u32>("udtf_abi_version") }.map_err(not_a_plugin)?();
    if version != abi::VERSION {
        let host_version = format!("this udtf ({}) has version {}", env!("CARGO_PKG_VERSION"), abi::VERSION);
        return Err(format!(
            "it has version {version} of the plug-in ABI, and {host_version}; rebuild it with the same udtf-core"
        )
        .into());
    }
    // SAFETY: this is the signature in the version just read.
    let entry = unsafe { library.get::<extern "C" fn(abi::TextSink) -> *const abi::Plugin>("udtf_plugin") };
    let entry = entry.map_err(not_a_plugin)?;
    let (plugin, errors) = collect_messages(|error| entry(error));
    // SAFETY: it is null, or lives as long as the library, which is never unloaded.
    let plugin: &'static abi::Plugin = unsafe { plugin.as_ref() }.ok_or_else(|| errors.join("; "))?;
    if plugin.functions.get().is_empty() {
        return Err(
            "it exports no `#[table_function]`; to link an otherwise unused dependency, add `use that_crate as _;`"
                .into(),
        );
    }
    (0..plugin.functions.get().len()).map(|index| import_function(plugin, index).map(Arc::new)).collect()
}

/// Rejects files for which the dynamic loader would crash or report an unclear error.
fn check_library_file(path: &Path) -> Result<()> {
    let has_jar_extension = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jar"));
    let file = File::open(path).map_err(|error| {
        if has_jar_extension { format!("{error}; and {JAVA_ARCHIVE_MESSAGE}").into() } else { Error::from(error) }
    })?;
    let mut header = Vec::new();
    (&file).take(64).read_to_end(&mut header)?;
    if header.starts_with(b"PK") {
        return Err(JAVA_ARCHIVE_MESSAGE.into());
    }
    if header.starts_with(b"!<arch>") {
        return Err(
            "it is a static library; set `crate-type = [\"cdylib\"]` under `[lib]` and load the resulting shared library".into()
        );
    }
    // A 64-bit little-endian ELF file ends with its section table, and mapping a truncated file causes SIGBUS.
    let section_table_offset =
        header.get(0x28..).and_then(<[u8]>::first_chunk).filter(|_| header.starts_with(b"\x7fELF\x02\x01"));
    if let Some(offset) = section_table_offset
        && u64::from_le_bytes(*offset) > file.metadata()?.len()
    {
        return Err("the file is truncated; build or copy it again".into());
    }
    Ok(())
}

fn import_function(plugin: &'static abi::Plugin, index: usize) -> Result<Function> {
    let function = &plugin.functions.get()[index];
    Ok(Function {
        name: function.name.to_str_lossy().into(),
        path: function.path.to_str_lossy().into(),
        class: to_optional_string(&function.class),
        docs: function.docs.to_str_lossy().into(),
        overloads: function.overloads.get().iter().map(import_overload).collect::<Result<_>>()?,
        has_finish: function.has_finish,
        volatile: function.volatile,
        kernel_factory: Box::new(move |function, call, consumer| kernel::open(plugin, index, function, call, consumer)),
    })
}

fn import_overload(overload: &abi::Overload) -> Result<Overload> {
    let parameter = |parameter: &abi::Parameter| {
        Ok(Parameter {
            name: parameter.name.to_str_lossy().into(),
            ty: parameter.ty.to_str_lossy().parse()?,
            default: to_optional_string(&parameter.default),
            variadic: parameter.variadic,
        })
    };
    let parameters = overload.parameters.get().iter().map(parameter).collect::<Result<_>>()?;
    Ok(Overload::new(
        parameters,
        overload.output.to_str_lossy().parse()?,
        overload.docs.to_str_lossy().into(),
        overload.repeatable,
    ))
}

fn to_optional_string(text: &Text<'_>) -> Option<String> {
    Some(text.to_str_lossy().into_owned()).filter(|text| !text.is_empty())
}

/// The error for a file that cannot be loaded as a plug-in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadError {
    path: PathBuf,
    cause: String,
}

impl Display for LoadError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "cannot load {}: {}", self.path.display(), self.cause)
    }
}

impl std::error::Error for LoadError {}

//! Both sides of the plug-in C ABI. The plug-in side wraps the same kernel that runs linked functions.
#![expect(unsafe_code)]

mod abi;
pub(crate) mod export;
#[cfg(feature = "load")]
mod kernel;
#[cfg(feature = "load")]
pub(crate) mod load;

const NOT_A_PLUGIN_MESSAGE: &str =
    "it is not a udtf plug-in; put `udtf_core::export_plugin!();` in its lib.rs and build it again";

/// Makes a `cdylib` crate a plug-in, which exports every table function that is linked into it.
///
/// `udtf run --load`, `ADD JAR` and `CREATE FUNCTION … USING JAR` load the library. Any number of crates that call
/// this can be linked into one program or one plug-in.
#[macro_export]
macro_rules! export_plugin {
    () => {
        $crate::__private::inventory::submit!($crate::__private::PluginMarker);
    };
}

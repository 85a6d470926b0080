//! The types of `include/udtf.h`, which documents them. Any change to one needs a new [`VERSION`].
//!
//! The types are private to this crate, so each value is either built here or comes from C under the header's contract.

use std::borrow::Cow;
use std::ffi::c_void;
use std::marker::PhantomData;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};

pub const VERSION: u32 = 1;

pub type Status = u32;
pub const CONTINUE: Status = 0;
pub const STOPPED: Status = 1;
pub const FAILED: Status = 2;

/// A `&'a [T]` with a fixed layout.
#[repr(C)]
pub struct Slice<'a, T> {
    data: *const T,
    length: usize,
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: it is a shared slice.
unsafe impl<T: Sync> Send for Slice<'_, T> {}
// SAFETY: it is a shared slice.
unsafe impl<T: Sync> Sync for Slice<'_, T> {}

impl<'a, T> From<&'a [T]> for Slice<'a, T> {
    fn from(slice: &'a [T]) -> Self {
        Self { data: slice.as_ptr(), length: slice.len(), borrow: PhantomData }
    }
}

impl<'a, T> Slice<'a, T> {
    pub fn get(&self) -> &'a [T] {
        // SAFETY: `data` comes from a slice or from C, which may pass a null pointer only if `length` is 0.
        if self.length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.data, self.length) } }
    }
}

pub type Text<'a> = Slice<'a, u8>;

impl<'a> Text<'a> {
    pub fn new(text: &'a str) -> Self {
        text.as_bytes().into()
    }

    pub fn to_str_lossy(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.get())
    }
}

#[repr(C)]
pub struct Parameter {
    pub name: Text<'static>,
    pub ty: Text<'static>,
    pub default: Text<'static>,
    pub variadic: bool,
}

#[repr(C)]
pub struct Overload {
    pub parameters: Slice<'static, Parameter>,
    pub output: Text<'static>,
    pub docs: Text<'static>,
    pub repeatable: bool,
}

#[repr(C)]
pub struct Function {
    pub name: Text<'static>,
    pub path: Text<'static>,
    pub class: Text<'static>,
    pub docs: Text<'static>,
    pub overloads: Slice<'static, Overload>,
    pub has_finish: bool,
    pub volatile: bool,
}

#[repr(C)]
pub struct JobParameter<'a> {
    pub key: Text<'a>,
    pub value: Text<'a>,
}

#[repr(C)]
pub struct Call<'a> {
    pub function: usize,
    pub overload: usize,
    pub parameters: Slice<'a, usize>,
    pub columns: Slice<'a, usize>,
    pub job_parameters: Slice<'a, JobParameter<'a>>,
    pub subtask_index: usize,
    pub parallelism: usize,
    pub chunk_rows: usize,
    pub skip_errors: bool,
}

#[repr(C)]
pub struct Argument<'a> {
    pub array: *mut FFI_ArrowArray,
    pub schema: &'a FFI_ArrowSchema,
    pub constant: bool,
}

#[repr(C)]
pub struct TextSink {
    pub context: *mut c_void,
    pub write: unsafe extern "C" fn(*mut c_void, Text<'_>),
}

impl TextSink {
    pub fn write(&self, text: &str) {
        // SAFETY: a sink is used only during the call that it was passed to, for which its context is valid.
        unsafe { (self.write)(self.context, Text::new(text)) }
    }
}

#[repr(C)]
pub struct CounterSink {
    pub context: *mut c_void,
    pub write: unsafe extern "C" fn(*mut c_void, Text<'_>, u64),
}

#[repr(C)]
pub struct Consumer {
    pub context: *mut c_void,
    pub accept: unsafe extern "C" fn(*mut c_void, *mut FFI_ArrowArray, &FFI_ArrowSchema) -> bool,
}

pub type Kernel = *mut c_void;

#[repr(C)]
pub struct Plugin {
    pub functions: Slice<'static, Function>,
    pub open: unsafe extern "C" fn(&Call<'_>, Consumer, TextSink) -> Kernel,
    pub process: unsafe extern "C" fn(Kernel, *const Argument<'_>, usize, usize, TextSink) -> Status,
    pub finish: unsafe extern "C" fn(Kernel, TextSink) -> Status,
    pub report: unsafe extern "C" fn(Kernel, CounterSink, TextSink) -> u64,
    pub close: unsafe extern "C" fn(Kernel, TextSink) -> Status,
    pub stop: unsafe extern "C" fn(Kernel),
    pub hurry: unsafe extern "C" fn(Kernel),
}

//! The C interface. `include/eqflow.h` documents it.

use std::ffi::{CStr, CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use eqflow::embedded::{Flags, Message, Outcome, Severity};

#[repr(C)]
struct CMessage {
    severity: c_int,
    rule: *const c_char,
    text: *const c_char,
    function: usize,
    block: usize,
}

#[repr(C)]
struct CFunction {
    changed: bool,
    legal: bool,
}

/// What C sees comes first, and what its pointers point into after that.
#[repr(C)]
pub struct CResult {
    error: *const c_char,
    module: *const u8,
    module_size: usize,
    functions: *const CFunction,
    function_count: usize,
    messages: *const CMessage,
    message_count: usize,
    storage: (Vec<u8>, Vec<CFunction>, Vec<CMessage>, Vec<CString>),
}

impl CResult {
    fn new(outcome: Result<Outcome, String>) -> Self {
        let mut texts = Vec::new();
        let mut keep = |text: &str| {
            texts.push(CString::new(text.replace('\0', "?")).unwrap_or_default());
            texts[texts.len() - 1].as_ptr()
        };
        let error = outcome.as_ref().err().map_or(std::ptr::null(), |error| keep(error));
        let Outcome { module, fates, messages } = outcome.unwrap_or_default();
        let message = |message: &Message| {
            let (function, block) = message.place.unwrap_or((usize::MAX, usize::MAX));
            CMessage {
                severity: message.severity as c_int,
                rule: keep(&message.rule),
                text: keep(&message.text),
                function,
                block,
            }
        };
        let messages: Vec<CMessage> = messages.iter().map(message).collect();
        let functions: Vec<CFunction> =
            fates.iter().map(|fate| CFunction { changed: fate.is_changed, legal: fate.is_legal }).collect();
        CResult {
            error,
            module: module.as_ptr(),
            module_size: module.len(),
            functions: functions.as_ptr(),
            function_count: functions.len(),
            messages: messages.as_ptr(),
            message_count: messages.len(),
            storage: (module, functions, messages, texts),
        }
    }
}

/// # Safety
/// `text` is null or ends with a 0.
unsafe fn string(text: *const c_char) -> String {
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

/// # Safety
/// `options` and `name` are null or end with a 0, and `module` points to `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn eqflow_optimise(
    options: *const c_char,
    name: *const c_char,
    module: *const u8,
    size: usize,
    remarks: bool,
) -> *mut CResult {
    let (options, name) = unsafe { (string(options), string(name)) };
    let bytes = if size == 0 { &[] } else { unsafe { std::slice::from_raw_parts(module, size) } };
    let outcome =
        catch_unwind(AssertUnwindSafe(|| Flags::new(&options)?.run(&name, bytes, remarks))).unwrap_or_else(|_| {
            let text = "an internal error left the module as it is".to_owned();
            let messages = vec![Message { severity: Severity::Warning, rule: String::new(), text, place: None }];
            Ok(Outcome { module: bytes.to_vec(), fates: Vec::new(), messages })
        });
    Box::into_raw(Box::new(CResult::new(outcome)))
}

/// # Safety
/// Both texts are null or end with a 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn eqflow_concerns(options: *const c_char, triple: *const c_char) -> bool {
    let (options, triple) = unsafe { (string(options), string(triple)) };
    catch_unwind(|| Flags::new(&options).and_then(|flags| flags.concern(&triple)).unwrap_or(true)).unwrap_or(true)
}

/// # Safety
/// `options` is null or ends with a 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn eqflow_check(options: *const c_char) -> *mut CResult {
    let options = unsafe { string(options) };
    let checked = catch_unwind(|| Flags::new(&options)?.check()).unwrap_or(Ok(()));
    Box::into_raw(Box::new(CResult::new(checked.map(|()| Outcome::default()))))
}

/// # Safety
/// `result` is null, or comes from this library and has not been freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn eqflow_free(result: *mut CResult) {
    if !result.is_null() {
        drop(unsafe { Box::from_raw(result) });
    }
}

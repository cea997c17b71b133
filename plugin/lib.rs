//! The entry point of the plug-in. It is here because a Rust library exports no symbol of its C++ parts.

use std::ffi::c_void;

use eqflow_c as _;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// LLVM's `PassPluginLibraryInfo`.
#[repr(C)]
pub struct PluginInfo {
    version: u32,
    names_and_callbacks: [*const c_void; 4],
}

unsafe extern "C" {
    safe fn eqflow_plugin_info() -> PluginInfo;
}

#[unsafe(export_name = "llvmGetPassPluginInfo")]
pub extern "C" fn plugin_info() -> PluginInfo {
    eqflow_plugin_info()
}

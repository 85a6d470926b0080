//! The test functions as a plug-in, with an allocator that detects deallocation across the plug-in boundary.
#![expect(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

#[path = "../core/fixtures.rs"]
mod fixtures;

udtf_core::export_plugin!();
// A second call, as in a plug-in that depends on another plug-in's crate.
udtf_core::export_plugin!();

/// Returns the second half of each block, so that freeing with the wrong allocator crashes.
struct OffsetAllocator;

fn double_layout(layout: Layout) -> (Layout, usize) {
    layout.extend(layout).unwrap_or_else(|_| std::process::abort())
}

// SAFETY: the second half of a doubled layout has the size and alignment of the original.
unsafe impl GlobalAlloc for OffsetAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (block_layout, offset) = double_layout(layout);
        // SAFETY: `whole` is no smaller than `layout`, which is not empty.
        let block = unsafe { System.alloc(block_layout) };
        if block.is_null() { block } else { block.wrapping_add(offset) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        let (block_layout, offset) = double_layout(layout);
        // SAFETY: this undoes `alloc`.
        unsafe { System.dealloc(pointer.sub(offset), block_layout) }
    }
}

#[global_allocator]
static ALLOCATOR: OffsetAllocator = OffsetAllocator;

"""An allocator that keeps its pages.

glibc hands every large block back to the system when it is freed, so each step's temporaries are paged in
and zeroed anew.
"""

import ctypes
import mmap
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# From malloc.h, each with its default.
M_TRIM_THRESHOLD, TRIM_DEFAULT = -1, 128 * 1024
M_MMAP_MAX, MMAP_DEFAULT = -4, 65_536


def is_available() -> bool:
    return platform.libc_ver()[0] == "glibc"


@contextmanager
def pages_kept() -> Iterator[None]:
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, -1)
    _reserve_huge_pages(libc)
    try:
        yield
    finally:
        libc.mallopt(M_MMAP_MAX, MMAP_DEFAULT)
        libc.mallopt(M_TRIM_THRESHOLD, TRIM_DEFAULT)
        libc.malloc_trim(0)


def _reserve_huge_pages(libc: ctypes.CDLL) -> None:
    """Grows the heap by addresses alone, and asks for 2 MB pages wherever they come to be used."""
    size = os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE // 2
    libc.malloc.restype = ctypes.c_void_p
    if block := libc.malloc(ctypes.c_size_t(size)):
        start = block - block % mmap.PAGESIZE
        libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), mmap.MADV_HUGEPAGE)
        libc.free(ctypes.c_void_p(block))

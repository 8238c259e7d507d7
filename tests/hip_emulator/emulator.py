"""Loads and launches code objects for driver.cpp. tinygrad's emulator executes their instructions."""

import ctypes
import functools
import itertools
import math
import mmap
import re
import struct
import subprocess
import traceback
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_uint, c_void_p

import yaml
from test.mockgpu.amd import emu

from hip_emulator import gaps

TARGETS = {"gfx1100": ("rdna3", 32), "gfx942": ("cdna", 64)}
NOT_SUPPORTED = 801
MAP_NORESERVE = 0x4000
# A lane that is switched off still computes an address, which may be any 32-bit number.
SHARED = mmap.mmap(-1, 1 << 33, mmap.MAP_PRIVATE | MAP_NORESERVE)


def address_of(memory):
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def read_elf(address):
    """The file's bytes, and its segments as they lie in memory."""
    segments, sections, segment_count, section_count = struct.unpack(
        "<32xQQ8xH2xH2x", ctypes.string_at(address, 64)
    )
    file = ctypes.string_at(address, sections + 64 * section_count)
    headers = struct.iter_unpack("<I4xQQ8xQQ8x", file[segments : segments + 56 * segment_count])
    loaded = [header[1:] for header in headers if header[0] == 1]
    image = mmap.mmap(-1, max(start + size for _, start, _, size in loaded) + 16)
    for offset, start, size, _ in loaded:
        image[start : start + size] = file[offset : offset + size]
    return file, image


class Kernel:
    def __init__(self, code, name, target):
        self.family, self.wave_size = TARGETS[target]
        file, self.image = read_elf(code)
        listing = subprocess.check_output(
            ["llvm-readelf-19", "--notes", "--symbols", "-"], input=file
        ).decode()
        notes = yaml.safe_load(re.search(r"---\n(.*?)\n\.\.\.", listing, re.DOTALL)[1])
        self.notes = next(each for each in notes["amdhsa.kernels"] if each[".name"] == name)
        assert self.notes[".wavefront_size"] == self.wave_size
        descriptor = int(re.search(rf"(\w{{16}}) .* {name}\.kd$", listing, re.MULTILINE)[1], 16)
        entry, self.resources, self.wanted = struct.unpack_from("<16xq28xIH", self.image, descriptor)
        self.entry = address_of(self.image) + descriptor + entry
        self.decode = functools.cache(self.decode)
        self.executed = set()

    def argument_block(self, arguments, grid, group):
        hidden = {}
        for axis, count, size in zip("xyz", grid, group, strict=True):
            hidden |= {f"hidden_block_count_{axis}": count, f"hidden_group_size_{axis}": size}
        block = mmap.mmap(-1, self.notes[".kernarg_segment_size"] + 64)
        for index, argument in enumerate(self.notes[".args"]):
            kind, offset, size = argument[".value_kind"], argument[".offset"], argument[".size"]
            if kind.startswith("hidden"):
                block[offset : offset + size] = hidden.get(kind, 0).to_bytes(size, "little")
            else:
                block[offset : offset + size] = ctypes.string_at(arguments[index], size)
        return block

    def first_registers(self, packet, block):
        """The pointers that the descriptor asks for, in the order of the AMDGPU ABI."""
        assert self.wanted & 0b1100001 == 0, "these targets set up scratch memory by themselves"
        pointers = {1: address_of(packet), 2: 0, 3: address_of(block), 4: 0}
        asked = [value for bit, value in pointers.items() if self.wanted >> bit & 1]
        return [half for value in asked for half in (value & 0xFFFFFFFF, value >> 32)]

    def decode(self, pc):
        name, execute, operands = gaps.decode(pc, self.family)
        self.executed.add(name)
        return execute, operands, name == "S_BARRIER"

    def wave(self, first, group, place, registers):
        """Runs one wave, and yields at each barrier."""
        private = self.notes[".private_segment_fixed_size"]
        scratch = mmap.mmap(-1, private * self.wave_size + 16)
        state = emu._init_wave(
            self.entry, first, math.prod(group), *group, 0, self.resources, private, self.family, *place,
            registers, self.wave_size,
        )  # fmt: skip
        files = mmap.mmap(-1, 2 * state.vgpr_buf.nbytes)
        files.write(state._vgpr_mv)
        scalars, vectors = state.sgpr_buf._buf.va_addr, address_of(files)
        addresses = scalars, vectors, 0, address_of(SHARED), address_of(scratch), vectors + files.tell()
        memories = [c_void_p(each) for each in addresses]
        counter = gaps.program_counter(scalars)
        while (pc := counter.value) != emu.ENDPGM_PC:
            execute, operands, is_barrier = self.decode(pc)
            execute(*[memories[each] for each in operands])
            if is_barrier:
                yield True

    def launch(self, grid, group, dynamic_shared, arguments):
        assert self.notes[".group_segment_fixed_size"] + dynamic_shared <= 65536
        block = self.argument_block(arguments, grid, group)
        threads = [count * size for count, size in zip(grid, group, strict=True)]
        packet = bytearray(struct.pack("<4x3H2x3I40x", *group, *threads))
        registers = self.first_registers(packet, block)
        for place in itertools.product(*map(range, grid)):
            # A card does not clear shared memory either.
            SHARED[:65536] = b"\xff" * 65536
            firsts = range(0, math.prod(group), self.wave_size)
            waves = [self.wave(first, group, place, registers) for first in firsts]
            while waves:
                waves = [wave for wave in waves if next(wave, False)]


def callback(*parameters):
    """ctypes would drop an exception, and the caller must get an error."""

    def wrap(function):
        def guarded(*arguments):
            try:
                function(*arguments)
            except BaseException:
                traceback.print_exc(limit=-1, chain=False)
                return NOT_SUPPORTED
            return 0

        return CFUNCTYPE(c_int, *parameters)(guarded)

    return wrap


class Emulator:
    """Becomes the process's HIP runtime. It must be made before Kernelry looks for one, and be kept."""

    def __init__(self, library, target):
        kernels = {}
        # The names of the instructions that have run, in the kernels launched since it was last cleared.
        self.executed = set()

        @callback(POINTER(c_void_p), c_void_p, c_char_p)
        def find(handle, code, name):
            kernel = Kernel(code, name.decode(), target)
            kernels[id(kernel)], handle[0] = kernel, id(kernel)

        @callback(POINTER(c_int), c_int, c_void_p)
        def describe(value, attribute, handle):
            value[0] = kernels[handle].notes[
                (".max_flat_workgroup_size", ".group_segment_fixed_size")[attribute]
            ]

        @callback(c_void_p, *[c_uint] * 7, c_void_p, POINTER(c_void_p), c_void_p)
        def launch(handle, *rest):
            *sizes, shared, _stream, arguments, _extra = rest
            kernels[handle].launch(sizes[:3], sizes[3:], shared, arguments)
            self.executed |= kernels[handle].executed

        self.callbacks = find, describe, launch
        ctypes.CDLL(library).attach_emulator(target.encode(), TARGETS[target][1], *self.callbacks)

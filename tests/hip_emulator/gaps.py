"""tinygrad's emulator, with what it lacks for the code that hipRTC writes."""

import ctypes

from test.mockgpu.amd import emu

# Each wave's accumulators follow its vector registers, so a register's number can reach them.
FIRST_ACCUMULATOR = 256
# RDNA's buffer_gl0_inv and buffer_gl1_inv. There are no caches here.
INVALIDATIONS = (0xE0AC0000, 0xE0B00000)


class Context(emu._Ctx):
    in_accumulators = ()

    def inst_field(self, field):
        value = super().inst_field(field)
        return value + FIRST_ACCUMULATOR if any(field is each for each in self.in_accumulators) else value


def read_accumulators(form, fields_of):
    """The emulator would take these operands from the vector registers of the same numbers."""
    handler = emu._INST_HANDLERS.get(form) or emu._INST_HANDLERS[form.__base__]

    def translate(instruction, context):
        context.in_accumulators = fields_of(int(instruction.acc))
        return handler(instruction, context)

    emu._INST_HANDLERS[form] = translate


emu._Ctx = Context
DS, MFMA = emu.irc.DS, emu.irc.VOP3P_MFMA
read_accumulators(DS, lambda bits: [DS.data0, DS.data1] * bits)
read_accumulators(MFMA, lambda bits: [MFMA.src0] * (bits & 1) + [MFMA.src1] * (bits >> 1))


def program_counter(scalars):
    return ctypes.c_uint64.from_address(scalars + 4 * emu.PC_LO_IDX)


def skip_8_bytes(scalars):
    program_counter(scalars.value).value += 8


def decode(pc, family):
    """The instruction's name, a function that executes it, and which memories that function takes."""
    if family == "rdna3" and ctypes.c_uint32.from_address(pc).value in INVALIDATIONS:
        return "BUFFER_GL_INV", skip_8_bytes, [0]
    (program, runtime), instruction = emu._decode_at(pc, family)
    return emu._op_name(instruction), runtime.fxn, program.arg.globals

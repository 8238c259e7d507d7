"""tinygrad's emulator, with what it lacks for the code that hipRTC writes."""

import ctypes
import functools
import re
from unittest import mock

from test.mockgpu.amd import emu
from tinygrad.runtime.autogen.amd.cdna import ins as cdna

# Each wave's accumulators follow its vector registers, so a register's number can reach them.
FIRST_ACCUMULATOR = 256
# RDNA's buffer_gl0_inv and buffer_gl1_inv. There are no caches here.
INVALIDATIONS = (0xE0AC0000, 0xE0B00000)
SATURATING = {
    "V_ADD_U32": ("S0.u32 + S1.u32", "(S0.u32 + S1.u32 < S0.u32) ? 0xffffffffU : (S0.u32 + S1.u32)"),
    "V_SUB_U32": ("S0.u32 - S1.u32", "(S0.u32 < S1.u32) ? 0U : (S0.u32 - S1.u32)"),
}


class Context(emu._Ctx):
    in_accumulators = ()
    source_bits = None

    def inst_field(self, field):
        value = super().inst_field(field)
        return value + FIRST_ACCUMULATOR if any(field is each for each in self.in_accumulators) else value

    def rsrc_dyn(self, source, lane, bits=32, *rest, **options):
        return super().rsrc_dyn(source, lane, self.source_bits or bits, *rest, **options)


def before(*forms):
    """Calls the function before the emulator translates an instruction of these forms."""

    def register(prepare):
        for form in forms:
            handler = emu._INST_HANDLERS.get(form) or emu._INST_HANDLERS[form.__base__]
            emu._INST_HANDLERS[form] = functools.partial(translate, prepare, handler)

    def translate(prepare, handler, instruction, context):
        prepare(instruction, context)
        return handler(instruction, context)

    return register


@before(cdna.DS)
def store_from_accumulators(instruction, context):
    context.in_accumulators = [cdna.DS.data0, cdna.DS.data1] if instruction.acc else []


@before(cdna.VOP3P_MFMA)
def multiply_accumulators(instruction, context):
    fields = cdna.VOP3P_MFMA.src0, cdna.VOP3P_MFMA.src1
    context.in_accumulators = [field for bit, field in enumerate(fields) if instruction.acc >> bit & 1]


@before(cdna.VOP1, cdna.VOP2, cdna.VOPC)
def take_whole_registers(instruction, context):
    """Only on RDNA does a 16-bit operand's v128 mean the upper half of v0."""
    bits = instruction.canonical_op_bits
    # A constant is still of the operand's own width.
    context.source_bits = 16 if bits["s0"] == 16 else None
    instruction.canonical_op_bits = {operand: max(width, 32) for operand, width in bits.items()}


def with_clamp(handler, instruction, context):
    """The emulator ignores that bit of an SDWA instruction."""
    with mock.patch.dict(emu._pcode_fixes, SATURATING if instruction.clmp else {}):
        return handler(instruction, context)


def pseudocode(op, original=emu.get_pcode.__wrapped__):
    """The emulator would take all 32 bits of a 24-bit operand, and round -0.25 to +0."""
    code = re.sub(r"(S\d)\.i24", r"((\1.i32 << 8U) >> 8U)", original(op))
    code = re.sub(r"(S\d)\.u24", r"(\1.u32 & 0xffffffU)", code)
    if rounds := re.match(r"V_RNDNE_F(32|64)", op.name):
        code += "\nif D0.f{0} == 0.0 then\nD0.f{0} = trunc(S0.f{0})\nendif".format(rounds[1])
    return code


emu._Ctx = Context
emu.get_pcode = pseudocode
emu._INST_HANDLERS[cdna.VOP2_SDWA] = functools.partial(with_clamp, emu._INST_HANDLERS[cdna.VOP2_SDWA])
# With vectors, its C for an MFMA of bytes does not compile.
emu.Device["CPU"].renderer.supports_float4 = False
# The bit that makes an atomic return the old value has another name on CDNA 3.
cdna.GLOBAL.glc = cdna.GLOBAL.sc0


def program_counter(scalars):
    return ctypes.c_uint64.from_address(scalars + 4 * emu.PC_LO_IDX)


def skip_8_bytes(scalars):
    program_counter(scalars.value).value += 8


def get_pc(register, scalars):
    counter = program_counter(scalars.value)
    counter.value += 4
    ctypes.c_uint64.from_address(scalars.value + 4 * register).value = counter.value


def clear_idle_carries(execute, scalars, *memories):
    """A card writes all of VCC, where the emulator keeps the old bits of lanes that are switched off."""
    execute(scalars, *memories)
    carries, lanes = (
        ctypes.c_uint64.from_address(scalars.value + 4 * each.offset) for each in (emu.VCC_LO, emu.EXEC_LO)
    )
    carries.value &= lanes.value


def decode(pc, family):
    """The instruction's name, a function that executes it, and which memories that function takes."""
    if family == "rdna3" and ctypes.c_uint32.from_address(pc).value in INVALIDATIONS:
        return "BUFFER_GL_INV", skip_8_bytes, [0]
    instruction = emu.decode_inst(ctypes.string_at(pc, 16), family)
    name = emu._op_name(instruction)
    # A kernel finds its tables with this.
    if name == "S_GETPC_B64":
        return name, functools.partial(get_pc, instruction.sdst.offset), [0]
    (program, runtime), _ = emu._decode_at(pc, family)
    if family == "cdna" and name.endswith("_CO_U32_E32"):
        return name, functools.partial(clear_idle_carries, runtime.fxn), program.arg.globals
    return name, runtime.fxn, program.arg.globals

// The primitives of tiles in Vulkan's GLSL.
#define kr_shared_pack(array, index) array[(index) >> 2]
#define kr_sync_subgroup() \
  controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease)

#ifdef KR_OPERAND_DTYPE
// SPV_KHR_cooperative_matrix by its numbers, which any glslang takes. It can give a type only literals, so
// vulkan/matrices.cpp then puts ids in their places. The first is a DType, and 3 is the subgroup's scope.
#define KR_MATRIX(dtype, rows, columns, use)                                                          \
  spirv_type(extensions = ["SPV_KHR_cooperative_matrix"], capabilities = [6022], id = 4456, dtype, 3, \
             rows, columns, use)
#define KR_A KR_MATRIX(KR_OPERAND_DTYPE, KR_M, KR_K, 0)
#define KR_B KR_MATRIX(KR_OPERAND_DTYPE, KR_K, KR_N, 1)
#define KR_SUMS KR_MATRIX(KR_SUM_DTYPE, KR_M, KR_N, 2)

// 50 says that the memory is aligned, and made visible at the scope that follows.
#define KR_LOADER(type, name)                                                               \
  spirv_instruction(id = 4457) type name(spirv_by_reference uvec4 pack, i32 order, i32 pitch, \
                                         spirv_literal i32 access, spirv_literal i32 alignment, i32 scope)
#define KR_LOAD(loader, pack, order, pitch) loader(pack, order, pitch, 50, 16, gl_ScopeWorkgroup)
KR_LOADER(KR_A, kr_loader_of_a);
KR_LOADER(KR_B, kr_loader_of_b);
KR_LOADER(KR_SUMS, kr_loader_of_sums);
spirv_instruction(id = 4459) KR_SUMS kr_multiply_add(KR_A a, KR_B b, KR_SUMS sums, spirv_literal i32 signs);
spirv_instruction(id = 80) KR_SUMS kr_filled(KR_SUM value);
spirv_instruction(id = 81) KR_SUM kr_extract(KR_SUMS sums, spirv_literal i32 item);
spirv_instruction(id = 82) KR_SUMS kr_insert(KR_SUM value, KR_SUMS sums, spirv_literal i32 item);

#if KR_PTX_LAYOUT
#if KR_OPERAND_IS_BF16
#define KR_OPERAND spirv_type(id = 22, 16, 0)
#else
#define KR_OPERAND spirv_type(id = 22, 16)
#endif
spirv_instruction(id = 115) KR_OPERAND kr_narrowed(f32 value);
spirv_instruction(id = 80) KR_A kr_filled_a(KR_OPERAND value);
spirv_instruction(id = 82) KR_A kr_insert_a(KR_OPERAND value, KR_A a, spirv_literal i32 item);
#define kr_clear_a(i) kr_a[i] = kr_filled_a(kr_narrowed(0.0))
#define kr_set_a(i, item, value) kr_a[i] = kr_insert_a(kr_narrowed(value), kr_a[i], item)
#endif

// The IR has no such types, so the primitives work on variables that the first declares.
#define kr_declare_fragments(down, across) \
  KR_A kr_a[down];                         \
  KR_B kr_b;                               \
  KR_SUMS kr_sums[down][across]
#define kr_load_a(i, pack, order, pitch) kr_a[i] = KR_LOAD(kr_loader_of_a, pack, order, pitch)
#define kr_load_b(pack, order, pitch) kr_b = KR_LOAD(kr_loader_of_b, pack, order, pitch)
#define kr_load_sums(pack, pitch) kr_sums[0][0] = KR_LOAD(kr_loader_of_sums, pack, 0, pitch)
#define kr_clear_sums(i, j) kr_sums[i][j] = kr_filled(KR_SUM(0))
#define kr_set_sum(i, j, item, value) kr_sums[i][j] = kr_insert(value, kr_sums[i][j], item)
#define kr_get_sum(i, j, item, value) value = kr_extract(kr_sums[i][j], item)
#define kr_multiply_fragments(i, j, signs) kr_sums[i][j] = kr_multiply_add(kr_a[i], kr_b, kr_sums[i][j], signs)
#endif

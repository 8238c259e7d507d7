#include "samples.hpp"

#include <algorithm>

#include <kernelry/extend/declare.hpp>

namespace kernelry::cli {
namespace {

/// Operators, and then their inputs and attributes. An input is a shape of normal values, or `s` for one such
/// value. After `u` they are from 0 to 1, after `f` they are f32, after `d` they make positive definite
/// matrices, and after `i` they are whole, from 1 to below the number after `<`. `#0` is an input of an
/// earlier call, `$0` is a result, and `g` a gradient for `$0`. That call is the forward operator's or the
/// one that `of=` names, and it also gives the attributes.
// clang-format off
constexpr std::pair<std::string_view, std::string_view> rows[] = {
    {"attention", "2,4,70,64 2,2,133,64 2,2,133,64 causal=true"},
    {"attention_backward", "of=attention g #0 #1 #2 $0 $1"},
    {"paged_attention", "2,4,1,64 9,2,16,64 9,2,16,64 i2,3<9 i2<48"},
    {"write_kv_cache", "9,2,16,64 9,2,16,64 1,2,1,64 1,2,1,64 i1,3<9 i1<48"},
    {"rope rope_backward", "2,3,19,32 i19<999"},
    {"conv1d", "2,6,41 8,6,3 8 stride=2"},
    {"conv2d", "2,16,19,21 24,16,3,3 24 padding=1"},
    {"conv3d", "2,4,7,9,8 6,4,3,2,3 6"},
    {"conv_transpose1d", "2,6,21 6,8,3 8 stride=2"},
    {"conv_transpose2d", "2,8,9,11 8,6,3,3 6 stride=2"},
    {"conv_transpose3d", "2,4,4,5,6 4,6,3,2,3 6"},
    {"depthwise_conv2d", "2,12,19,21 12,1,3,3 12 padding=1"},
    {"locally_connected2d", "2,3,7,8 5,6,4,3,3,3 4"},
    {"conv1d_backward_input conv2d_backward_input conv3d_backward_input conv_transpose1d_backward_input "
     "conv_transpose2d_backward_input conv_transpose3d_backward_input depthwise_conv2d_backward_input "
     "locally_connected2d_backward_input", "g #1"},
    {"conv1d_backward_weight conv2d_backward_weight conv3d_backward_weight conv_transpose1d_backward_weight "
     "conv_transpose2d_backward_weight conv_transpose3d_backward_weight depthwise_conv2d_backward_weight "
     "locally_connected2d_backward_weight", "g #0"},
    {"add_scalar sub_scalar rsub_scalar mul_scalar div_scalar pow_scalar", "37,53 value=3"},
    {"arange", "stop=1500"},
    {"full", "shape=37,53 value=3"},
    {"cast", "37,53 dtype=bf16"},
    {"clamp", "37,53 min=-1 max=1"},
    {"lerp", "37,53 53 weight=0.3"},
    {"elementwise", "37,53 53 expression=a*b+1 names=a,b"},
    {"bitwise_left_shift bitwise_right_shift", "37,53 i37,53<9"},
    {"embedding", "37,53 i5,7<37"},
    {"embedding_backward", "300,53 i300<37 num_embeddings=37"},
    {"gather", "37,53 i37,20<53 dim=1"},
    {"scatter scatter_add", "37,53 i37,80<53 37,80 dim=1"},
    {"index index_select", "37,53 i80<37"},
    {"index_add index_copy", "37,53 i80<37 80,53"},
    {"index_put", "37,53 80,53 i80<37"},
    {"slice", "37,53 start=3,4 length=20,30"},
    {"set_slice", "37,53 20,30 start=3,4"},
    {"cholesky lu_factor qr", "d2,70,70"},
    {"solve_triangular", "d2,70,70 2,70,5"},
    {"binary_cross_entropy kl_div", "u37,53 u37,53"},
    {"binary_cross_entropy_backward kl_div_backward", "s u37,53 u37,53"},
    {"binary_cross_entropy_with_logits_backward huber_loss_backward l1_loss_backward mse_loss_backward "
     "smooth_l1_loss_backward", "s 37,53 37,53"},
    {"nll_loss cross_entropy", "37,53 i37<53"},
    {"nll_loss_backward", "g #1 $1"},
    {"cross_entropy_backward", "g #0 #1"},
    {"matmul", "150,200 200,136 136"},
    {"scaled_matmul", "48,64 64,80 f1 f1"},
    {"bmm", "3,37,53 3,53,29"},
    {"mv", "37,530 530"},
    {"dot outer partial_dot", "1500 1500"},
    {"get_column", "37,53 j=5"},
    {"set_column", "37,53 37 j=5"},
    {"swap_columns swap_rows", "37,53 i=2 j=5"},
    {"positional_encoding", "37,3 frequencies=4"},
    {"positional_encoding_backward", "g #0"},
    {"trilinear_interpolate", "5,6,7,4 u37,3 normalized=true"},
    {"trilinear_interpolate_backward", "g #1"},
    {"volume_rendering", "37,20,3 u37,20 u37,20"},
    {"layer_norm", "37,530 530 530"},
    {"batch_norm", "5,12,9,11 12 12"},
    {"batch_norm_inference", "of=batch_norm #0 #1 #2 $1 $2"},
    {"group_norm", "5,12,9,11 12 12 groups=3"},
    {"layer_norm_backward batch_norm_backward group_norm_backward", "g #0 #1 $1 $2"},
    {"rms_norm", "37,530 530"},
    {"add_rms_norm add_rms_norm_backward rms_norm_backward", "37,530 37,530 530"},
    {"adamw_step", "37,53 37,53 37,53 u37,53 step=3 lr=0.1"},
    {"adaptive_avg_pool adaptive_max_pool upsample_bilinear2d", "2,3,19,21 size=7,30"},
    {"interpolate", "2,3,19,21 size=7,30 mode=cubic"},
    {"avg_pool2d max_pool2d max_pool2d_with_indices", "2,3,19,21 kernel_size=3 stride=2"},
    {"avg_pool3d max_pool3d max_pool3d_with_indices", "2,3,7,9,11 kernel_size=3 stride=2"},
    {"adaptive_max_pool_backward", "g $1"},
    {"max_pool2d_backward", "of=max_pool2d_with_indices g $1"},
    {"max_pool3d_backward", "of=max_pool3d_with_indices g $1"},
    {"adaptive_avg_pool_backward avg_pool2d_backward avg_pool3d_backward interpolate_backward pad_backward "
     "pixel_shuffle_backward upsample_bilinear2d_backward upsample_nearest2d_backward", "g"},
    {"quantize", "37,256 format=q4_0"},
    {"dequantize", "of=quantize $0"},
    {"quantized_embedding", "of=quantize $0 i20<37"},
    {"quantized_matmul", "of=quantize 3,256 $0"},
    {"dropout", "37,53 p=0.3 seed=1"},
    {"gumbel_noise normal uniform", "shape=37,53 seed=1"},
    {"randint", "shape=37,53 high=100 seed=1"},
    {"randperm", "n=1500 seed=1"},
    {"argmax argmin prod var", "37,53 dim=1"},
    {"topk", "37,530 k=9"},
    {"cat", "37,53 5,53"},
    {"crop", "2,37,53 top=1 left=2 height=20 width=30"},
    {"grid_sample", "2,3,9,11 2,7,8,2"},
    {"grid_sample_backward", "g #0 #1"},
    {"pad", "2,3,9,11 pad=1,2,3,0 mode=reflect"},
    {"pixel_shuffle", "2,12,9,11 factor=2"},
    {"upsample_nearest2d", "2,3,9,11 scale=2"},
    {"argsort sort", "3,5000"},
    {"bincount", "i1500<53"},
    {"searchsorted", "of=sort $0 3,80"},
};
// clang-format on

std::vector<std::string> words_for(const OperatorInfo& info) {
  for (const auto& [names, words] : rows) {
    if (std::ranges::count(split_list(names, ' '), info.name) > 0) return split_list(words, ' ');
  }
  return std::vector<std::string>(std::ranges::count(info.inputs, false, &InputInfo::optional), "37,53");
}

Tensor random_input(const std::string& word, InputInfo::Kind kind, DType dtype, std::int64_t seed) {
  const char letter = std::isalpha(word[0]) ? word[0] : 'n';
  const std::size_t limit = word.find('<');
  const std::size_t first = letter != 'n';
  const Integers shape(parse_integers("a shape", word.substr(first, limit - first)));
  const Device cpu = Device::cpu();
  if (letter == 'i') {
    const Tensor indices = randint(
        {.shape = shape, .low = 1, .high = std::stoll(word.substr(limit + 1)), .seed = seed, .device = cpu});
    return kind == InputInfo::Kind::index ? indices : cast(indices, {dtype});
  }
  Tensor values = (letter == 'u' ? uniform : normal)({.shape = shape, .seed = seed, .device = cpu});
  if (letter == 'd') {
    const Tensor places = arange({.stop = values.size(-1), .device = cpu});
    const Tensor diagonal = eq(places, places.reshape({-1, 1}));
    values = add(div_scalar(matmul(values, values, {.transpose_b = true}), {values.size(-1)}), diagonal);
  }
  if (kind == InputInfo::Kind::condition || dtype == DType::boolean) return lt(values, neg(values));
  if (is_complex(dtype) && letter != 'd') return cast(complex(values, sin(values)), {dtype});
  if (is_integer(dtype)) values = mul_scalar(values, {20});
  return cast(values, {letter == 'f'                        ? DType::f32
                       : kind == InputInfo::Kind::statistic ? widened(dtype)
                                                            : dtype});
}

}  // namespace

std::vector<Tensor> Sample::run(const Operator& op, Device device) const {
  std::vector<Tensor> moved;
  moved.reserve(inputs.size());
  for (const Tensor& input : inputs) moved.push_back(copy(input).to(device));
  std::map<std::string, Attribute> placed = attributes;
  for (const AttributeInfo& attribute : op.info().attributes) {
    if (attribute.type == AttributeType::device) placed[attribute.name] = device;
  }
  const std::vector<Tensor> results = op(moved, placed);
  return op.info().in_place ? moved : results;
}

Sample sample_of(const Operator& op, DType dtype) {
  const OperatorInfo& info = op.info();
  std::vector<std::string> words = words_for(info);
  Sample sample;
  Sample earlier;
  std::vector<Tensor> earlier_results;
  if (std::ranges::any_of(words, [](const std::string& word) { return word[0] == '$' || word == "g"; })) {
    const bool is_named = words[0].starts_with("of=");
    const Operator& other =
        find_operator(is_named ? words[0].substr(3) : info.name.substr(0, info.name.find("_backward")));
    if (is_named) words.erase(words.begin());
    earlier = sample_of(other, dtype);
    earlier_results = earlier.run(other, Device::cpu());
    earlier.attributes["input_shape"] = earlier.attributes["grid_shape"] =
        Integers(earlier.inputs[0].shape());
    earlier.attributes["weight_shape"] = Integers(earlier.inputs[earlier.inputs.size() > 1].shape());
  }
  for (const AttributeInfo& attribute : info.attributes) {
    if (earlier.attributes.contains(attribute.name))
      sample.attributes[attribute.name] = earlier.attributes[attribute.name];
    if (attribute.name == "dtype" && info.inputs.empty()) sample.attributes["dtype"] = dtype;
  }
  for (const std::string& word : words) {
    if (const std::size_t equals = word.find('='); equals != std::string::npos) {
      const AttributeInfo& attribute = info.attributes[op.attribute_position(word.substr(0, equals))];
      sample.attributes[attribute.name] = parse_attribute(info.name, attribute.type, word.substr(equals + 1));
    } else if (word == "g") {
      sample.inputs.push_back(
          normal({.shape = earlier_results[0].shape(), .seed = 99, .dtype = dtype, .device = Device::cpu()}));
    } else if (word[0] == '#' || word[0] == '$') {
      sample.inputs.push_back((word[0] == '#' ? earlier.inputs : earlier_results).at(word[1] - '0'));
    } else {
      const InputInfo& input = info.inputs[std::min(sample.inputs.size(), info.inputs.size() - 1)];
      sample.inputs.push_back(random_input(word, input.kind, dtype, std::ssize(sample.inputs)));
    }
  }
  return sample;
}

}  // namespace kernelry::cli

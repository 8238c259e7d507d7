#include <kernelry/ops/normalization.hpp>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/views.hpp>

#include "ops/normalization/channel_passes.hpp"

namespace kernelry {
namespace {

const Operator& group_norm_op = declare(
    group_norm,
    {.name = "group_norm",
     .family = "normalization",
     .inputs = "x, any w?, any b?",
     .results = "y, mean, var",
     .help =
         "(x - mean) / sqrt(var + eps) * w + b, over each group of channels of each item of x[N, C, ...]."},
    {{"groups", &GroupNormOptions::groups}, {"eps", &GroupNormOptions::eps}});

const Operator& group_backward_op =
    declare(group_norm_backward,
            {.name = "group_norm_backward",
             .family = "normalization",
             .inputs = "g, x, any w?, statistic mean, statistic var",
             .results = "dx, dw, db",
             .help = "The gradients of group_norm, from its statistics."},
            {{"groups", &GroupNormBackwardOptions::groups}, {"eps", &GroupNormBackwardOptions::eps}});

const Reduction group_moments({.module = "normalization",
                               .name = "group_moments",
                               .file = "ops/normalization/moments.kr",
                               .inputs = "real means, real vars, real gains",
                               .numbers = "eps",
                               .state = "real count, real half_mean, real squares, real shrunk",
                               .outputs = "real mean, real var, real gain",
                               .ignores_position = true});

const Reduction group_sums({.module = "normalization",
                            .name = "group_sums",
                            .file = "ops/normalization/group_sums.kr",
                            .inputs = "real a, real b, promoted w",
                            .numbers = "scale",
                            .state = "real first, real second",
                            .outputs = "promoted first, promoted second",
                            .ignores_position = true});

const Elementwise group_input_gradient(
    {.module = "normalization",
     .name = "group_norm_backward",
     .inputs = "g, x, promoted w, real mean, real var, real slope, real shift",
     .numbers = "eps",
     .outputs = "dx",
     .body = "const real scale = rsqrt(var + eps); dx = (g * or_one(w, 2) - shift - (x - mean) * (scale * "
             "slope)) * scale"});

/// x[N, C, ...] as [N, groups, members, ...], and the views of other tensors that broadcast over that.
class ChannelGroups {
public:
  static constexpr DimSet batch_dim = 1;
  static constexpr DimSet member_dim = 4;

  ChannelGroups(const Call& call, const Tensor& x, List<TensorRef> each_channel, std::int64_t groups,
                double eps)
      : call_(call), groups_(groups), rank_(x.rank() + 1) {
    call.check(x.rank() >= 2 && x.rank() < max_rank, "x has shape {}, and must have from 2 to {} dims",
               x.shape(), max_rank - 1);
    call.check(groups > 0 && x.size(1) % groups == 0,
               "groups is {}, and must be a positive divisor of the {} channels of x", groups, x.size(1));
    call.check_not_negative("eps", eps);
    for (const TensorRef tensor : each_channel) call.check_shape(*tensor, {x.size(1)});
    items_ = x.size(0);
    members_ = x.size(1) / groups;
    is_channels_last_ = x.rank() > 2 && !x.is_contiguous() && channels_moved_last(x).is_contiguous();
  }

  Shape statistics_shape() const { return {items_, groups_}; }
  std::int64_t members() const { return members_; }
  DimSet spatial_dims() const { return all_dims(rank_) & ~all_dims(3); }
  bool is_channels_last() const { return is_channels_last_; }

  Tensor split(const Tensor& x) const {
    Shape shape{items_, groups_, members_};
    Shape strides{x.strides()[0], x.strides()[1] * members_, x.strides()[1]};
    for (int d = 2; d < x.rank(); ++d) shape.push_back(x.size(d)), strides.push_back(x.strides()[d]);
    return as_strided(x, shape, strides);
  }
  Tensor weights(const Tensor& w) const { return w ? w.reshape(padded({1, groups_, members_})) : w; }
  Tensor statistic(const Tensor& values) const { return values.reshape(padded({items_, groups_, 1})); }
  /// The same to read beside x. Where channels are last it is repeated for each, so that a run spans the
  /// groups.
  Tensor spread(const Tensor& values) const {
    const Tensor view = statistic(values);
    return is_channels_last_ ? view.expand(padded({items_, groups_, members_})).contiguous() : view;
  }

  Tensor new_for_groups() const { return new_statistic(1); }
  Tensor new_for_channels() const { return new_statistic(members_); }

private:
  Shape padded(Shape shape) const {
    while (shape.size() < rank_) shape.push_back(1);
    return shape;
  }
  Tensor new_statistic(std::int64_t in_group) const {
    return Tensor::empty(padded({items_, groups_, in_group}), widened(call_.dtype()), call_.device());
  }

  const Call& call_;
  std::int64_t groups_;
  int rank_;
  std::int64_t items_;
  std::int64_t members_;
  bool is_channels_last_;
};

void find_moments(Call& call, const ChannelGroups& groups, const Tensor& x, List<TensorRef> moments,
                  double eps) {
  const DimSet group_dims = ChannelGroups::member_dim | groups.spatial_dims();
  if (!groups.is_channels_last()) return channel_moments.run(call, group_dims, {x}, moments, {eps});
  // A group's runs are short, so the channels are first reduced side by side.
  const Tensor means = groups.new_for_channels();
  const Tensor vars = groups.new_for_channels();
  const Tensor gains = groups.new_for_channels();
  channel_moments.run(call, groups.spatial_dims(), {x}, {means, vars, gains}, {0});
  group_moments.run(call, group_dims, {means, vars, gains}, moments, {eps});
}

}  // namespace

Normalized group_norm(const Tensor& x, const Tensor& w, const Tensor& b, const GroupNormOptions& options) {
  Call call(group_norm_op, {x, w, b}, options);
  const ChannelGroups groups(call, x, {w, b}, *options.groups, options.eps);
  const Tensor& y = call.output(options.out.y, x.shape(), x.dtype(), Writes::elementwise);
  const Tensor& mean = call.output(options.out.mean, groups.statistics_shape(), widened(x.dtype()));
  const Tensor& var = call.output(options.out.var, groups.statistics_shape(), widened(x.dtype()));
  const Tensor input = groups.split(call.input(x));
  const Tensor gain = groups.new_for_groups();
  find_moments(call, groups, input, {groups.statistic(mean), groups.statistic(var), gain}, options.eps);
  normalize_channels.run(
      call, {input, groups.weights(w), groups.weights(b), groups.spread(mean), groups.spread(gain)},
      {groups.split(y)});
  return call.finish<Normalized>();
}

NormGradients group_norm_backward(const Tensor& g, const Tensor& x, const Tensor& w, const Tensor& mean,
                                  const Tensor& var, const GroupNormBackwardOptions& options) {
  Call call(group_backward_op, {g, x, w, mean, var}, options);
  const ChannelGroups groups(call, x, {w}, *options.groups, options.eps);
  call.check_shape(g, x.shape());
  call.check_shape(mean, groups.statistics_shape());
  call.check_shape(var, groups.statistics_shape());
  const Tensor& dx = call.output(options.out.dx, x.shape(), x.dtype(), Writes::elementwise);
  const Tensor& dw = call.output(options.out.dw, {x.size(1)}, (w ? w : x).dtype());
  const Tensor& db = call.output(options.out.db, {x.size(1)}, dw.dtype());
  const Tensor gradient = groups.split(call.input(g));
  const Tensor input = groups.split(call.input(x));
  const Tensor means = groups.spread(mean);
  const Tensor vars = groups.spread(var);

  const Tensor item_dw = groups.new_for_channels();
  const Tensor item_db = groups.new_for_channels();
  const Tensor slopes = groups.new_for_channels();
  const Tensor shifts = groups.new_for_channels();
  affine_gradients.run(call, groups.spatial_dims(), {gradient, input, means, vars},
                       {item_dw, item_db, slopes, shifts}, {options.eps});
  group_sums.run(call, ChannelGroups::batch_dim, {item_dw, item_db, Tensor()},
                 {groups.weights(dw), groups.weights(db)}, {1});

  const Tensor slope = groups.new_for_groups();
  const Tensor shift = groups.new_for_groups();
  group_sums.run(call, ChannelGroups::member_dim, {slopes, shifts, groups.weights(w)}, {slope, shift},
                 {1.0 / std::max<std::int64_t>(groups.members(), 1)});
  group_input_gradient.run(
      call, {gradient, input, groups.weights(w), means, vars, groups.spread(slope), groups.spread(shift)},
      {groups.split(dx)}, {options.eps});
  return call.finish<NormGradients>();
}

}  // namespace kernelry

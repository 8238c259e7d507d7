#pragma once

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/divisor.hpp>
#include <kernelry/extend/hardware.hpp>

namespace kernelry {

#include <kernelry/structs/places.kr>

/// The threads of a group on the CPU that goes along rows of this width. Whole gangs are much the quickest.
inline int gang_for(std::int64_t width) {
  return width < 4 ? 1
                   : static_cast<int>(std::bit_floor<std::uint64_t>(std::min<std::int64_t>(width, cpu_gang)));
}

/// Of a kernel that calls `each_place`, in <kernelry/places.kr>:
///
///   const PlaceLaunch each(device, rows, width);
///   scale.get(device, dtype, each.group).launch(each.groups, x, y, each.places);
struct PlaceLaunch {
  PlaceLaunch(Device device, std::int64_t rows, std::int64_t width, int threads_on_gpu = 256) {
    const bool on_cpu = device.is_cpu();
    const std::int64_t tasks_in_row = on_cpu ? ceil_div(width, PLACES_IN_STRETCH) : width;
    places = {tasks_in_row, rows * tasks_in_row, width};
    group = {!on_cpu ? group_size(device, threads_on_gpu) : gang_for(width)};
    groups = on_cpu ? places.tasks : ceil_div(places.tasks, group.x);
  }

  Places places;
  Dim3 group;
  Groups groups{0};
};

}  // namespace kernelry

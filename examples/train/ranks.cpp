#include "ranks.hpp"

#include <cstdlib>
#include <exception>
#include <vector>

namespace {

/// Starting MPI without a launcher is slow, and needs MPI's own programs.
bool has_launcher() {
  return std::getenv("OMPI_COMM_WORLD_SIZE") || std::getenv("PMIX_RANK") || std::getenv("PMI_RANK");
}

}  // namespace

kr::Device Ranks::own_device(const std::string& name) const {
  const kr::Device first = name.empty() ? kr::Device::best() : kr::Device::open(name);
  if (own_on_machine_ == 0 || first.is_cpu() || name.find(':') != std::string::npos) return first;
  std::vector<kr::Device> alike = kr::Device::all();
  std::erase_if(alike, [&](kr::Device other) {
    return other.backend() != first.backend() || other.properties().is_gpu != first.properties().is_gpu;
  });
  return kr::Device::open(to_string(alike[(first.index() + own_on_machine_) % alike.size()]));
}

#ifdef TRAIN_HAS_MPI
#include <mpi.h>

Ranks::Ranks() {
  if (!has_launcher()) return;
  // Kernelry has threads of its own, which make no MPI call.
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_size(MPI_COMM_WORLD, &count_);
  MPI_Comm_rank(MPI_COMM_WORLD, &own_);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, own_, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &own_on_machine_);
  MPI_Comm_free(&machine);
}

Ranks::~Ranks() {
  // A rank that fails must not wait for the others. It exits, and the launcher ends them.
  if (has_launcher() && std::uncaught_exceptions() == 0) MPI_Finalize();
}

void Ranks::sum(const kr::Tensor& tensor) const {
  if (count_ == 1) return;
  std::vector<float> values = tensor.to_vector<float>();
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_FLOAT, MPI_SUM,
                MPI_COMM_WORLD);
  tensor.copy_from(kr::Tensor::from(values, tensor.shape(), tensor.device()));
}

#else

Ranks::Ranks() {
  if (has_launcher()) {
    throw kr::Error(kr::ErrorCode::backend_not_available,
                    "this was built with no MPI: install libopenmpi-dev, and build it again");
  }
}

Ranks::~Ranks() = default;

void Ranks::sum(const kr::Tensor& /*tensor*/) const {}

#endif

// Stands in for the other gpu*.cpp in a build without CUDA.

#include "core/fail.hpp"
#include "core/gpu.hpp"
#include "opwright/sdk/costs.hpp"

namespace opwright {

int cuda_device_count() { return 0; }

namespace gpu {
namespace {

[[noreturn]] void absent() {
  fail(ErrorKind::unavailable, "there is no usable GPU: opwright was built without CUDA");
}

}  // namespace

const Properties& properties(int /*device*/) { absent(); }
Card card_of(int /*device*/) { absent(); }
DeviceScope::DeviceScope(int /*device*/) { absent(); }
DeviceScope::~DeviceScope() = default;
void* allocate(int /*device*/, std::size_t /*size*/) { absent(); }
int usable_multiprocessors(int /*device*/, Stream /*stream*/) { absent(); }
void release(int /*device*/, void* /*memory*/) noexcept {}
void* allocate_on(Stream /*stream*/, std::size_t /*size*/) { absent(); }
void release_on(Stream /*stream*/, void* /*memory*/) noexcept {}
void copy(int /*device*/, void* /*to*/, const void* /*from*/, std::size_t /*size*/) { absent(); }
void read_on(int /*device*/, Stream /*stream*/, void* /*to*/, const void* /*from*/,
             std::size_t /*size*/) {
  absent();
}
void copy_on(Stream /*stream*/, void* /*to*/, const void* /*from*/, std::size_t /*size*/) {
  absent();
}
void synchronize(int /*device*/, Stream /*stream*/) { absent(); }
void prepare_fault_flags() { absent(); }
OpwrightFaultFlag fault_flag(int /*device*/, Stream /*stream*/, OpwrightStatus /*status*/,
                             const char* /*message*/) {
  absent();
}
ProfilerRange::ProfilerRange(const char* /*name*/) {}
ProfilerRange::~ProfilerRange() = default;
void check_all_streams(int /*device*/) { absent(); }
void throw_reported_fault(int /*device*/, Stream /*stream*/) { absent(); }

}  // namespace gpu
}  // namespace opwright

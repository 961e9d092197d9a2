#include "testing/graph.hpp"

#include "core/gpu.hpp"
#include "opwright/sdk/cuda/check.hpp"

namespace opwright::gpu {
namespace {

std::shared_ptr<CUevent_st> make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "create an event");
  return {event, cudaEventDestroy};
}

std::shared_ptr<CUgraph_st> record(Stream stream, const std::function<void()>& launch) {
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "begin a capture");
  cudaGraph_t graph = nullptr;
  try {
    launch();
  } catch (...) {
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    cudaGetLastError();
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph), "capture a graph");
  return {graph, cudaGraphDestroy};
}

}  // namespace

std::shared_ptr<CUstream_st> make_stream(int device) {
  const DeviceScope scope(device);
  Stream stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return {stream, cudaStreamDestroy};
}

std::size_t free_bytes(int device) {
  const DeviceScope scope(device);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measure the free memory");
  return free;
}

Replay capture(int device, Stream stream, const std::function<void()>& launch) {
  const DeviceScope scope(device);
  cudaGraphExec_t instance = nullptr;
  check(cudaGraphInstantiateWithFlags(&instance, record(stream, launch).get(), 0), "build a graph");
  const std::shared_ptr<CUgraphExec_st> graph(instance, cudaGraphExecDestroy);
  return [device, stream, graph, start = make_event(), stop = make_event()] {
    const DeviceScope replay_scope(device);
    check(cudaEventRecord(start.get(), stream), "record an event");
    check(cudaGraphLaunch(graph.get(), stream), "launch a graph");
    check(cudaEventRecord(stop.get(), stream), "record an event");
    check(cudaEventSynchronize(stop.get()), "run a graph");
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "time a graph");
    return 1000.0 * milliseconds;
  };
}

}  // namespace opwright::gpu

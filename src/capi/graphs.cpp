#include "capi/handles.hpp"

using namespace kernelry;
using namespace kernelry::capi;

kr_status kr_graph_create(const kr_device* device, kr_graph** graph) {
  return give_handle(graph, [&] { return Graph(object_of(device, "device")); });
}

kr_status kr_graph_queue(const kr_graph* graph, kr_queue** queue) {
  return give_handle(queue, [&] { return object_of(graph, "graph").queue(); });
}

kr_status kr_graph_finish(const kr_graph* graph) {
  return guarded([&] { object_of(graph, "graph").finish(); });
}

kr_status kr_graph_replay(const kr_queue* queue, const kr_graph* graph) {
  return guarded([&] {
    const OnQueue on(queue);
    on.check(object_of(graph, "graph").queue().device(), "graph");
    graph->object.replay();
  });
}

void kr_graph_retain(kr_graph* graph) { retain(graph); }
void kr_graph_release(kr_graph* graph) { release(graph); }

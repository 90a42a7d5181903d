/* The neighbours in a communicator's virtual topology. */
#include <stdlib.h>

#include "mca/component.h"

static int shifted(const mca_topo_base_comm_cart_t* grid, int rank, int axis, int step) {
    const int length = grid->dims[axis];
    const int place = grid->coords[axis] + step;
    if (!grid->periods[axis] && (place < 0 || place == length)) {
        return MPI_PROC_NULL;
    }
    int stride = 1;
    for (int later = axis + 1; later < grid->ndims; ++later) {
        stride *= grid->dims[later];
    }
    return rank + ((place + length) % length - grid->coords[axis]) * stride;
}

static gpu_tuned_neighbourhood* of_grid(gpu_tuned_topology topology,
                                        const mca_topo_base_comm_cart_t* grid, bool blocking) {
    const int degree = 2 * grid->ndims;
    int* neighbours = calloc(degree + 1, sizeof *neighbours);
    if (neighbours == NULL) {
        return NULL;
    }
    for (int index = 0; index < degree; ++index) {
        neighbours[index] = shifted(grid, topology.rank, index / 2, index % 2 == 0 ? -1 : 1);
    }
    topology.sources = topology.destinations = neighbours;
    topology.indegree = topology.outdegree = degree;
    /* coll/libnbc treats a grid as a graph, which MPI-4 has ruled out. Programs may rely on it. */
    topology.pairs_opposites = blocking || gpu_tuned_parameters.strict;
    topology.departs_from_mpi = !topology.pairs_opposites;
    gpu_tuned_neighbourhood* neighbourhood = gpu_tuned_neighbourhood_create(&topology);
    free(neighbours);
    return neighbourhood;
}

gpu_tuned_neighbourhood* gpu_tuned_read_topology(ompi_communicator_t* comm, bool blocking) {
    gpu_tuned_topology topology = {.rank = ompi_comm_rank(comm), .ranks = ompi_comm_size(comm)};
    if (OMPI_COMM_IS_CART(comm)) {
        return of_grid(topology, comm->c_topo->mtc.cart, blocking);
    }
    if (OMPI_COMM_IS_GRAPH(comm)) {
        const mca_topo_base_comm_graph_t* graph = comm->c_topo->mtc.graph;
        const int first = topology.rank == 0 ? 0 : graph->index[topology.rank - 1];
        topology.sources = topology.destinations = graph->edges + first;
        topology.indegree = topology.outdegree = graph->index[topology.rank] - first;
    } else if (OMPI_COMM_IS_DIST_GRAPH(comm)) {
        const mca_topo_base_comm_dist_graph_t* graph = comm->c_topo->mtc.dist_graph;
        topology.sources = graph->in;
        topology.indegree = graph->indegree;
        topology.destinations = graph->out;
        topology.outdegree = graph->outdegree;
    }
    return gpu_tuned_neighbourhood_create(&topology);
}

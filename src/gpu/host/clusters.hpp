#pragma once

namespace warpgauge {

/// The largest cluster, a power of two up to 16, that the current GPU can place even if each block
/// takes a whole SM. It is 1 where there are no clusters, and a MIG slice may have fewer than 16.
int largest_cluster();

/// How many clusters of such blocks it holds at once. A cluster lies within a GPC, so those of more
/// than two blocks cannot use every SM.
int resident_clusters(int blocks);

}  // namespace warpgauge

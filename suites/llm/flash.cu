// Grouped-query attention on Hopper's tensor cores, after the FlashAttention-3 paper.
//
// Each multiprocessor keeps one block, which works through tiles of queries. One thread feeds rings of keys and values
// with the copy engine, and each warpgroup takes 64 queries. A warpgroup computes the softmax of one set of keys while
// the tensor cores multiply the values of the set before.
#include "../common/softmax.cuh"
#include "../common/wgmma.cuh"

constexpr int kKeys = 128;

// Boxes on their way from the copy engine to all of a block's warps.
template <int kStages>
struct Channel {
  Barrier full[kStages], empty[kStages];

  __device__ void init(int warps) {
    for (int i = 0; i < kStages; ++i) full[i].init(1), empty[i].init(warps);
  }
  template <typename Boxes>
  __device__ void load(Cursor<kStages> at, Boxes& boxes, const TensorMap& map, int plane, int row) {
    empty[at.stage].wait(at.parity ^ 1);
    full[at.stage].arrive_expecting(sizeof(boxes));
    for (int j = 0; j < sizeof(boxes) / sizeof(boxes[0]); ++j)
      load_box(boxes[j], map, {plane, row, j * kBox}, full[at.stage]);
  }
  __device__ void await(Cursor<kStages> at) { full[at.stage].wait(at.parity); }
  __device__ void release(Cursor<kStages>& at) {
    if (threadIdx.x % 32 == 0) empty[at.stage].arrive();
    at.advance();
  }
};

template <typename T, int D, bool kCausal, int kGroups, int kStages, bool kTurns>
struct Attention {
  static constexpr int kQueries = kGroups * 64, kBoxes = D / kBox;
  static_assert(!kCausal || kQueries == kKeys);

  Box<kQueries> queries[kBoxes];
  Box<kKeys> keys[kStages][kBoxes], values[kStages][kBoxes];
  Box<64> outboxes[kGroups][kBoxes];
  Channel<1> of_queries;
  Channel<kStages> of_keys, of_values;

  // Calls work(head, top, last) for each of this block's tiles, where the last set of keys starts at `last`. The
  // longest tiles come first, and the blocks take them back and forth, which evens out their work.
  template <typename Work>
  __device__ static void for_each_tile(int heads, int length, Work work) {
    const int down = (length + kQueries - 1) / kQueries;
    for (int round = 0;; ++round) {
      const int tile = round * gridDim.x + (round % 2 == 0 ? blockIdx.x : gridDim.x - 1 - blockIdx.x);
      if (tile >= heads * down) return;
      const int top = (down - 1 - tile / heads) * kQueries, end = kCausal ? min(top + kQueries, length) : length;
      work(tile % heads, top, (end - 1) / kKeys * kKeys);
    }
  }

  __device__ void feed(const TensorMap& q, const TensorMap& k, const TensorMap& v, int heads, int length, int group) {
    Cursor<1> query_at;
    Cursor<kStages> at;
    for_each_tile(heads, length, [&](int head, int top, int last) {
      for (int first = last; first >= 0; first -= kKeys, at.advance()) {
        of_keys.load(at, keys[at.stage], k, head / group, first);
        if (first == last) of_queries.load(query_at, queries, q, head, top), query_at.advance();
        of_values.load(at, values[at.stage], v, head / group, first);
      }
    });
  }

  // The warpgroups start their products in turn, so that one's softmax falls beside another's products.
  __device__ static void await_turn(int group) {
    if (kTurns) asm volatile("bar.sync %0, 256;" ::"r"(kGroups + 1 + group) : "memory");
  }
  __device__ static void pass_turn(int group) {
    if (kTurns) asm volatile("bar.arrive %0, 256;" ::"r"(kGroups + 1 + (group + 1) % kGroups) : "memory");
  }

  __device__ void attend(const TensorMap& o, int heads, int length) {
    const int group = __shfl_sync(~0U, threadIdx.x / 128, 0), lane = threadIdx.x % 32;
    Cursor<1> query_at;
    Cursor<kStages> key_at, value_at;
    float scores[kKeys / 2] = {}, sums[D / 2];
    unsigned weights[kKeys / 4];

    const auto start_scores = [&] {
      const unsigned long a = describe(queries[0][64 * group]), b = describe(keys[key_at.stage]);
      open_products();
#pragma unroll
      for (int d = 0; d < D; d += 16) {
        start_product<T, false>(scores, advanced(a, d / kBox * sizeof(queries[0]) + d % kBox * 2),
                                advanced(b, d / kBox * sizeof(keys[0][0]) + d % kBox * 2), d > 0);
      }
      close_products();
    };
    const auto start_sums = [&] {
      const unsigned long b = describe(values[value_at.stage], sizeof(values[0][0]));
      of_values.await(value_at);
      pin(sums);
      open_products();
#pragma unroll
      for (int j = 0; j < kKeys; j += 16) start_product<T>(sums, weights + j / 4, advanced(b, j * 2 * kBox));
      close_products();
    };
    const auto round_scores = [&] {
#pragma unroll
      for (int i = 0; i < kKeys / 4; ++i) weights[i] = pair_bits<T>(scores[2 * i], scores[2 * i + 1]);
    };

    if (group == kGroups - 1) pass_turn(group);
    for_each_tile(heads, length, [&](int head, int top, int last) {
      const int own_top = top + 64 * group, row = own_top + threadIdx.x % 128 / 32 * 16 + lane / 4;
      RunningSoftmax<2, D> softmax;
      const auto step = [&] {
        of_keys.await(key_at);
        await_turn(group);
        start_scores();
        start_sums();
        pass_turn(group);
        await_products<1>();
        pin(scores);
        of_keys.release(key_at);
        softmax.exponentiate(scores);
        // This returns at once. It is a loop, which keeps the assembler from lifting the wait above the softmax.
        pin(scores);
        of_values.await(value_at);
        await_products<0>();
        pin(sums);
        of_values.release(value_at);
        round_scores();
        softmax.fade(sums);
      };

      // The keys go from last to first, so only the first set needs a mask.
      for (float& sum : sums) sum = 0;
      of_queries.await(query_at);
      of_keys.await(key_at);
      start_scores();
      await_products<0>();
      pin(scores);
      of_keys.release(key_at);
      for (int r = 0; r < 2; ++r) softmax.mask(scores, r, (kCausal ? min(row + 8 * r + 1, length) : length) - last);
      softmax.exponentiate(scores);
      round_scores();
      for (int first = last - kKeys; first >= 0; first -= kKeys) step();
      of_queries.release(query_at);
      start_sums();
      const float shares[] = {1 / softmax.total(0), 1 / softmax.total(1)};
      await_products<0>();
      pin(sums);
      of_values.release(value_at);
#pragma unroll
      for (int i = 0; i < D / 2; ++i) sums[i] *= shares[i / 2 % 2];
      write_sums<T>(outboxes[group], sums, o, {head, own_top, 0});
    });
    await_stores<0>();
  }
};

template <typename T, int D, bool kCausal, int kGroups, int kStages, bool kTurns>
__global__ void __launch_bounds__(kGroups * 128 + 128, 1)
    attention(const __grid_constant__ TensorMap q, const __grid_constant__ TensorMap k,
              const __grid_constant__ TensorMap v, const __grid_constant__ TensorMap o, int heads, int length,
              int group) {
  extern __shared__ __align__(1024) unsigned char memory[];
  auto& block = *reinterpret_cast<Attention<T, D, kCausal, kGroups, kStages, kTurns>*>(memory);
  if (threadIdx.x == 0)
    block.of_queries.init(4 * kGroups), block.of_keys.init(4 * kGroups), block.of_values.init(4 * kGroups);
  if (threadIdx.x == kGroups * 128) prefetch_map(q), prefetch_map(k), prefetch_map(v), prefetch_map(o);
  publish_barriers<1>();
  // The warpgroup that feeds gives its registers to the others.
  if (threadIdx.x >= kGroups * 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kGroups == 2 ? 40 : 32));
    if (threadIdx.x == kGroups * 128) block.feed(q, k, v, heads, length, group);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kGroups == 2 ? 232 : 160));
    block.attend(o, heads, length);
  }
}

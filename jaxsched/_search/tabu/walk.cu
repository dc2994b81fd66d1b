// One tabu search from one plan.
//
// A block is one warp with one walk. The shortest plan on its way lies in its outputs.
#include "_search/tabu/moves.cuh"

struct Walk {
  Queues queues;
  Critical critical;
  unsigned short until[1 << SLOT_BITS];
};

struct Options {
  unsigned seed;
  int steps, tenure;
  float noise, bias;
};

struct Walked {
  int* processor;
  float *finish, *makespan;
  int* passes;
};

template <bool CHAINS>
__device__ void search(const Graph& graph, const int* choices, const int* numbers, Walk& walk, Options options, Walked best) {
  int most = 1;
  EACH(task, graph.tasks) most = max(most, numbers[task]);
  const Timing<CHAINS> timing{graph, walk.queues};
  const Moves<CHAINS> moves{timing, walk.critical, choices, numbers, int(warp_max(most)) - 1};
  float shortest = infinity();
  int step = 0;
  for (;; ++step) {
    const float makespan = timing.time();
    if (makespan <= shortest) {
      shortest = makespan;
      EACH(task, N) best.processor[task] = walk.queues.processor[task], best.finish[task] = walk.queues.done[0][task];
    }
    if (step >= options.steps) break;
    const unsigned seed = roll(options.seed, step);
    const Scored chosen = moves.best({walk.until, step, seed, makespan, shortest, options.noise, options.bias});
    if (chosen.score == infinity()) break;
    moves.forbid(walk.until, chosen.move, step + 1 + options.tenure + below(seed, 2 * options.tenure));
    timing.make(chosen.move);
  }
  *best.makespan = shortest, *best.passes = step + 1;
}

extern "C" __global__ void __launch_bounds__(32)
    walk(GRAPH_PARAMETERS, const int* __restrict__ all_choices, const int* __restrict__ all_numbers,
         const int* __restrict__ only_chains, const int* __restrict__ all_next,
         const int* __restrict__ given, const int* __restrict__ orders, const unsigned* __restrict__ seeds,
         const int* __restrict__ steps, const int* __restrict__ tenures, const float* __restrict__ noises,
         const float* __restrict__ biases, int* processor_out, float* finish_out, float* makespan_out, int* passes_out,
         float4* spill) {
  const size_t individual = blockIdx.x, instance = individual / POPULATION, row = individual * N;
  const Graph graph = GRAPH_OF(instance, 0);
  const int *choices = all_choices + instance * N * M, *numbers = all_numbers + instance * N;
  const Options options{seeds[individual], steps[individual], tenures[individual], noises[individual], biases[individual]};
  const Walked best{processor_out + row, finish_out + row, makespan_out + individual, passes_out + individual};
  Walk& walk = block_memory<Walk>(spill);
  EACH(at, 1 << SLOT_BITS) walk.until[at] = 0;
  Timing<false>{graph, walk.queues}.line_up(given + row, orders + row, all_next + instance * 2 * (N + 1));
  if (only_chains[instance]) search<true>(graph, choices, numbers, walk, options, best);
  else search<false>(graph, choices, numbers, walk, options, best);
}

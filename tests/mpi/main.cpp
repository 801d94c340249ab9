#include <ferrule/mpi.hpp>
#include <random>

#include "ranks.hpp"

const fr::Communicator& support::world() {
  static const fr::Communicator ranks = fr::mpi::communicator(MPI_COMM_WORLD);
  return ranks;
}

std::vector<fr::Layout> support::splits(Index size) {
  std::vector<fr::Layout> layouts{fr::Layout::even(world(), size)};
  std::mt19937_64 random(size);
  for (const int step : {1, 2}) {
    std::vector<Index> cuts{0, size};
    for (int rank = 1; rank < world().size(); ++rank) {
      cuts.push_back(rank % step == 0 ? static_cast<Index>(random() % (size + 1))
                                      : cuts[rank == 1 ? 0 : rank]);
    }
    std::ranges::sort(cuts);
    layouts.push_back(
        fr::Layout::from_local_size(world(), cuts[world().rank() + 1] - cuts[world().rank()]));
  }
  return layouts;
}

namespace {

class FailurePrinter : public testing::EmptyTestEventListener {
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    std::printf("rank %d: %s:%d: Failure\n%s\n", support::world().rank(),
                result.file_name() != nullptr ? result.file_name() : "", result.line_number(),
                result.message());
  }
};

}  // namespace

int main(int argc, char** argv) {
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  testing::InitGoogleTest(&argc, argv);
  if (support::world().rank() != 0) {
    testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
    listeners.Append(new FailurePrinter);
  }
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}

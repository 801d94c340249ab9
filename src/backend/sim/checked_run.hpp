#pragma once

#include "backend/cpu/chunked_run.hpp"

namespace ferrule::detail {

// Runs a kernel on `sim`, with its bounds checked. With `finds_races`, it also looks for races and
// for captured host pointers. One thread at a time may call it.
std::optional<KernelError> run_checked(const CpuTask& task, const Submission& submission,
                                       bool finds_races, std::vector<ValueSlot>& scratch);

}  // namespace ferrule::detail

#pragma once

namespace ferrule::detail {

// Makes a device current until `leave_device`, and returns whether it could. Neither call starts a
// context on any other device.
bool enter_device(int ordinal) noexcept;
void leave_device(int previous) noexcept;

}  // namespace ferrule::detail

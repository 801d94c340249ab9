#pragma once

// The untyped part of an array.

#include <cstddef>
#include <ferrule/runtime/context.hpp>
#include <memory>

namespace ferrule::detail {

class Storage;

enum class Intent : std::uint8_t { read = 1, write = 2, update = 3 };

constexpr bool reads(Intent intent) { return intent != Intent::write; }
constexpr bool writes(Intent intent) { return intent != Intent::read; }

// Owns a storage. It is null for an empty array.
class StorageHandle {
 public:
  StorageHandle() = default;
  // Reads as zeros. Memory is taken on first use, where it is used.
  StorageHandle(Index count, std::size_t element_size);
  // Takes over host memory, which `owner` keeps alive.
  StorageHandle(void* data, std::size_t bytes, std::shared_ptr<void> owner);

  // Borrows memory of a context's device, or with no context of the host.
  static StorageHandle wrap(Context* ctx, void* data, Index count, std::size_t element_size,
                            std::size_t alignment);

  StorageHandle(StorageHandle&&) noexcept = default;
  StorageHandle& operator=(StorageHandle&& other) noexcept;
  ~StorageHandle() = default;

  Storage* get() const { return storage_.get(); }

 private:
  std::shared_ptr<Storage> storage_;
};

// Keeps a storage's raw pointer valid, on a context's device or, with no context, on the host.
class Pin {
 public:
  Pin(Storage* storage, Intent intent, Context* ctx);
  Pin(Pin&&) noexcept;
  Pin& operator=(Pin&&) = delete;
  ~Pin();

  void* data() const { return data_; }

 private:
  struct State;
  std::unique_ptr<State> state_;
  void* data_ = nullptr;
};

// Queues a copy of the first `bytes` of `from` into `to`, at an offset.
void copy_prefix(Context& ctx, Storage* from, Storage* to, std::size_t bytes,
                 std::size_t offset = 0);

// Waits for the contents, and copies just these bytes of them.
void read_part(Storage* storage, void* to, std::size_t offset, std::size_t bytes);

// Zero for no storage.
std::size_t capacity_of(const Storage* storage);

// Changes the bytes in use, within the capacity. New ones are zeros only with `zeroes`.
void resize_in_place(Context& ctx, Storage* storage, std::size_t bytes, bool zeroes);

// Changes whenever the contents may have.
std::uint64_t version_of(const Storage* storage);

// Throws if an operation was given one array twice.
void require_distinct(const char* operation, std::initializer_list<const Storage*> storages);

// Makes the graphs that use the storage record again.
void outdate_graphs(Storage* storage);

// Throws if a guard on the storage is alive.
void require_unguarded(Storage* storage);

}  // namespace ferrule::detail

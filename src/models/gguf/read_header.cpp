// The bytes of a header: magic, version, two counts, the keys, and the tensor records.

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "core/error.hpp"
#include "core/format.hpp"
#include "models/gguf/header.hpp"
#include "models/gguf/signature.hpp"
#include "models/gguf/tensor_types.hpp"

namespace warpgauge::gguf {
namespace {

constexpr int64_t kDefaultAlignment = 32;
constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();

enum class Kind { unsigned_integer, signed_integer, real, flag, string, array };

struct ValueType {
  std::string_view name;
  Kind kind;
  int64_t least_bytes;
};

/// In the order of their ids.
constexpr auto kValueTypes = std::to_array<ValueType>({
    {"u8", Kind::unsigned_integer, 1},
    {"i8", Kind::signed_integer, 1},
    {"u16", Kind::unsigned_integer, 2},
    {"i16", Kind::signed_integer, 2},
    {"u32", Kind::unsigned_integer, 4},
    {"i32", Kind::signed_integer, 4},
    {"f32", Kind::real, 4},
    {"bool", Kind::flag, 1},
    {"string", Kind::string, 8},
    {"array", Kind::array, 12},
    {"u64", Kind::unsigned_integer, 8},
    {"i64", Kind::signed_integer, 8},
    {"f64", Kind::real, 8},
});

constexpr bool is_whole(const ValueType& type) {
  return type.kind == Kind::unsigned_integer || type.kind == Kind::signed_integer;
}

int64_t at_most(uint64_t count, int64_t limit, std::string_view items) {
  if (std::cmp_less_equal(count, limit)) return static_cast<int64_t>(count);
  throw usage_error(fmt::format("{} {} are over the limit of {}", count, items, limit));
}

const ValueType& read_type(Cursor& cursor) {
  const uint32_t id = cursor.u32();
  if (id >= kValueTypes.size()) throw usage_error(fmt::format("{} is not a type of value", id));
  return kValueTypes.at(id);
}

/// A u64 saturates: any key may hold a large one, and no dimension does.
int64_t read_integer(Cursor& cursor, const ValueType& type) {
  const uint64_t bits = cursor.number(type.least_bytes);
  if (type.kind == Kind::unsigned_integer) {
    return static_cast<int64_t>(std::min<uint64_t>(bits, kLargest));
  }
  const uint64_t sign = uint64_t{1} << (8 * type.least_bytes - 1);
  return static_cast<int64_t>((bits ^ sign) - sign);
}

/// `depth` is the count of arrays that these values are inside.
void skip_values(Cursor& cursor, const ValueType& type, uint64_t count, int64_t depth) {
  constexpr std::string_view kItems = "array elements";
  if (type.kind != Kind::string && type.kind != Kind::array) {
    return cursor.skip(count, type.least_bytes, kItems);
  }
  cursor.expect(count, type.least_bytes, kItems);
  for (uint64_t i = 0; i < count; ++i) {
    if (type.kind == Kind::string) {
      cursor.skip(cursor.u64(), 1, "bytes of a string");
      continue;
    }
    at_most(depth + 1, kMaxNesting, "nested arrays");
    const ValueType& element = read_type(cursor);
    skip_values(cursor, element, cursor.u64(), depth + 1);
  }
}

Value read_array(Cursor& cursor) {
  const ValueType& element = read_type(cursor);
  const uint64_t length = cursor.u64();
  Value value{.type = fmt::format("array of {}", element.name), .is_whole = is_whole(element)};
  if ((value.is_whole || element.kind == Kind::flag) && length <= kMaxLayers) {
    for (uint64_t i = 0; i < length; ++i) value.numbers.push_back(read_integer(cursor, element));
  } else {
    skip_values(cursor, element, length, 1);
  }
  value.length = static_cast<int64_t>(length);
  return value;
}

Value read_value(Cursor& cursor) {
  const ValueType& type = read_type(cursor);
  if (type.kind == Kind::array) return read_array(cursor);
  Value value{.type = std::string(type.name), .is_whole = is_whole(type)};
  if (value.is_whole || type.kind == Kind::flag) {
    value.numbers.push_back(read_integer(cursor, type));
  } else if (type.kind == Kind::real) {
    value.real = type.least_bytes == sizeof(float) ? std::bit_cast<float>(cursor.u32())
                                                   : std::bit_cast<double>(cursor.u64());
  } else if (const uint64_t length = cursor.u64(); length <= kMaxNameBytes) {
    value.text = cursor.take(static_cast<int64_t>(length));
  } else {
    cursor.skip(length, 1, "bytes of a string");
  }
  return value;
}

/// Reads `count` entries that each start with a name. `read_rest` reads what follows the name.
template <class Entries, class ReadRest>
void read_entries(Cursor& cursor, std::string_view kind, int64_t count, Entries& entries,
                  const ReadRest& read_rest) {
  for (int64_t i = 0; i < count; ++i) {
    const int64_t offset = cursor.offset();
    std::string name;
    try {
      name = cursor.take(at_most(cursor.u64(), kMaxNameBytes, "bytes of a name"));
      if (name.empty()) throw usage_error("it has no name");
      if (entries.contains(name)) throw usage_error("the file has it twice");
      entries.emplace(name, read_rest()).first->second.offset = offset;
    } catch (const Error& error) {
      const std::string where =
          name.empty() ? fmt::format("{} {} of {} at byte {}", kind, i + 1, count, offset)
                       : place(kind, name, offset);
      throw usage_error(where + ": " + error.what());
    }
  }
}

int64_t alignment_of(const Header& header) {
  constexpr std::string_view kKey = "general.alignment";
  const auto found = header.keys.find(kKey);
  if (found == header.keys.end()) return kDefaultAlignment;
  const int64_t alignment = header.size(kKey);
  if (std::has_single_bit(static_cast<uint64_t>(alignment))) return alignment;
  throw usage_error(fmt::format("{}: it must be a power of two, not {}",
                                place("key", kKey, found->second.offset), alignment));
}

Tensor read_shape_and_type(Cursor& cursor) {
  Tensor tensor;
  const int64_t rank = at_most(cursor.u32(), std::ssize(tensor.sizes), "dimensions");
  for (int64_t i = 0; i < rank; ++i)
    tensor.sizes.at(i) = at_most(cursor.u64(), kLargest, "elements");
  tensor.type = cursor.u32();
  return tensor;
}

/// A tensor of an unknown type takes at least a byte.
int64_t data_bytes(const Tensor& tensor) {
  int64_t elements = 1;
  for (const int64_t size : tensor.sizes) elements = checked_mul(elements, size);
  const std::optional<TensorType> type = find_type(tensor.type);
  if (!type) return std::min<int64_t>(elements, 1);
  if (tensor.columns() % type->block_elements != 0) {
    throw usage_error(fmt::format("a row of {} is not a whole number of {} blocks of {}",
                                  tensor.columns(), type->name, type->block_elements));
  }
  return checked_mul(elements / type->block_elements, type->block_bytes);
}

void read_keys(Cursor& cursor, int64_t count, Header& header) {
  uint64_t kept = 0;
  read_entries(cursor, "key", count, header.keys, [&] {
    Value value = read_value(cursor);
    kept += value.numbers.size();
    at_most(kept, kMaxKeptNumbers, "numbers in short arrays");
    return value;
  });
}

/// Returns the size of the file that the records describe.
int64_t read_tensors(Cursor& cursor, int64_t count, Header& header) {
  const int64_t alignment = alignment_of(header);
  // It leaves room for the header and its padding, so the sum of the three fits.
  const int64_t most_bytes = kLargest - kMaxHeaderBytes - alignment;
  int64_t end = 0;
  read_entries(cursor, "tensor", count, header.tensors, [&] {
    const Tensor tensor = read_shape_and_type(cursor);
    const int64_t start = at_most(cursor.u64(), most_bytes, "bytes before its data");
    if (start % alignment != 0) {
      throw usage_error(
          fmt::format("the offset of its data, {}, is not a multiple of {}", start, alignment));
    }
    end =
        std::max(end, at_most(checked_add(start, data_bytes(tensor)), most_bytes, "bytes of data"));
    return tensor;
  });
  return end == 0 ? cursor.offset() : round_up(cursor.offset(), alignment) + end;
}

int64_t read_count(Cursor& cursor, int64_t limit, std::string_view items) {
  return with_context(fmt::format("the count of {} at byte {}", items, cursor.offset()),
                      [&] { return at_most(cursor.u64(), limit, items); });
}

}  // namespace

Header read_header(std::istream& stream, int64_t file_bytes, int64_t limit_bytes) {
  constexpr int64_t kSampleBytes = 256;
  Cursor cursor(stream, file_bytes, limit_bytes);
  check_magic(cursor.peek(std::min(file_bytes, kSampleBytes)));
  cursor.take(kMagicBytes);
  check_version(cursor.u32());
  const int64_t tensors = read_count(cursor, kMaxTensors, "tensors");
  const int64_t keys = read_count(cursor, kMaxKeys, "keys");

  Header header;
  read_keys(cursor, keys, header);
  header.missing_bytes = std::max<int64_t>(0, read_tensors(cursor, tensors, header) - file_bytes);
  header.header_bytes = cursor.offset();
  return header;
}

}  // namespace warpgauge::gguf

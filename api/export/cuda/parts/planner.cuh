/* A flat launch plan, and what a family's steps call to build it. Nothing here needs CUDA. */
#ifndef TUNER_PLANNER_1
#define TUNER_PLANNER_1

#include <array>
#include <map>

namespace tuner_standalone_1 {

using Slots = std::array<Value, 128>; /* The GPU, the shape, the parameters, the scalars and the loops' variables. */
using Extents = std::array<int64_t, 3>;

constexpr size_t LANES = 8;

/* By its name in manifests: "f32", "bf16". */
struct Element {
    char kind;
    size_t size;

    explicit Element(const std::string &name = "u8")
        : kind(name[0]), size(std::stoul(name.substr(name.find_first_of("0123456789"))) / 8) {
    }
    bool is_integer() const {
        return kind == 'i' || kind == 'u';
    }
};

enum class Role {
    operand,
    scratch,
    zeroed_scratch,
    unused
};

struct Buffer {
    const char *name;
    Role role;
    Element element;
    size_t bytes;
    size_t alignment;
};

struct Pointer {
    size_t buffer = 0;
    size_t offset = 0; /* In bytes. */
};

struct Argument {
    enum {
        POINTER,
        SCALAR,
        TENSOR_MAP
    } kind = POINTER;
    Pointer pointer;
    Element element;
    tuner_value scalar = tuner_invalid();
    std::vector<int64_t> extents, strides, box;
    int64_t swizzle = 0;
};

struct Constant {
    const char *variable;
    Pointer from;
};

/* Where a step stands among the others. Ids count from 1. */
struct Order {
    Value lane;
    size_t id;
    std::vector<size_t> after;
};

struct Step {
    enum Kind {
        LAUNCH,
        MEMSET,
        COPY
    } kind = LAUNCH;
    size_t lane = 0;
    std::vector<size_t> waits; /* Earlier steps, of other lanes. */
    bool awaited = false;

    const char *source = "";
    std::string kernel;
    Extents grid = {1, 1, 1}, block = {1, 1, 1}, cluster = {1, 1, 1};
    int64_t shared_bytes = 0;
    bool cooperative = false, persistent = false, early = false, urgent = false;
    std::vector<Argument> arguments;
    std::vector<Constant> constants;

    Pointer from, to;
    size_t bytes = 0;
    int byte = 0;
};

inline std::vector<int64_t> integers(const List &values, int64_t least, int64_t most = INT64_MAX) {
    std::vector<int64_t> result;
    for (const Value &value : values) {
        result.push_back(integer(value, least, most));
    }
    return result;
}

inline Extents extents(const List &values, int64_t least) {
    Extents result = {1, 1, 1};
    const std::vector<int64_t> given = integers(values, least);
    std::copy(given.begin(), given.end(), result.begin());
    return result;
}

inline Argument argument(Pointer pointer) {
    Argument result;
    result.pointer = pointer;
    return result;
}

inline Argument argument(const char *type, const Value &value) {
    Argument result;
    result.kind = Argument::SCALAR;
    result.element = Element(type);

    const bool is_signed = result.element.kind == 'i';
    const int64_t most = INT64_MAX >> (63 - std::min<size_t>(63, 8 * result.element.size - is_signed));
    if (result.element.is_integer()) {
        result.scalar = tuner_int(integer(value, is_signed ? -most - 1 : 0, most));
        return result;
    }

    const double largest = result.element.size == 8 ? DBL_MAX : std::string(type) == "f16" ? 65504 : FLT_MAX;
    result.scalar = unary(tuner_to_float, value).scalar;
    require(fabs(result.scalar.real) <= largest, "an argument of the plan is out of range");
    return result;
}

inline Argument argument(Pointer pointer, const List &sizes, const List &strides, const List &box,
                         const Value &swizzle) {
    Argument result = argument(pointer);
    result.kind = Argument::TENSOR_MAP;
    result.extents = integers(sizes, 1);
    result.strides = integers(strides, 0);
    result.box = integers(box, 1, 256);
    result.swizzle = integer(swizzle, 0, 128);
    return result;
}

struct Plan {
    Slots slots;
    List macros;
    std::vector<Buffer> buffers;
    std::vector<Step> steps;
    std::map<size_t, size_t> latest; /* The position of the latest step with each id. */

    void buffer(const char *name, Role role, const Value &type, const List &sizes, size_t alignment) {
        const Element element(spell(type));
        Value bytes = number(static_cast<int64_t>(element.size));
        for (int64_t extent : integers(sizes, 0)) {
            bytes = multiply(bytes, number(extent));
        }
        buffers.push_back({name, role, element, static_cast<size_t>(integer(bytes, 0, int64_t(1) << 44)),
                           std::max(alignment, element.size)});
    }

    size_t bytes_after(Pointer start) const {
        return buffers[start.buffer].bytes - start.offset;
    }

    /* The bytes of so many elements from `start` on; of all that are left, when `count` is empty. */
    size_t span(Pointer start, const List &count) const {
        const size_t size = buffers[start.buffer].element.size;
        const auto left = static_cast<int64_t>(bytes_after(start) / size);
        return size * static_cast<size_t>(count.empty() ? left : integer(count[0], 0, left));
    }

    Pointer pointer(size_t index, const Value &offset = number(0)) const {
        return {index, span({index, 0}, {offset})};
    }

    Step &append(Step::Kind kind, const Order &order) {
        require(steps.size() < 1 << 16, "the plan has too many steps");
        Step step;
        step.kind = kind;
        step.lane = static_cast<size_t>(integer(order.lane, 0, LANES - 1));
        for (size_t id : order.after) {
            if (latest.count(id) && steps[latest[id]].lane != step.lane) {
                steps[latest[id]].awaited = true;
                step.waits.push_back(latest[id]);
            }
        }
        latest[order.id] = steps.size();
        return steps.emplace_back(step);
    }

    /* Null for an empty grid, which is left out. */
    Step *launch(const Order &order, const List &grid) {
        const Extents blocks = extents(grid, 0);
        if (std::count(blocks.begin(), blocks.end(), 0) > 0) {
            return nullptr;
        }
        Step &step = append(Step::LAUNCH, order);
        step.grid = blocks;
        return &step;
    }

    void transfer(Step::Kind kind, const Order &order, Pointer from, Pointer to, const List &count, const Value &byte) {
        const size_t bytes = span(from, count);
        require(bytes <= bytes_after(to), "a copy of the plan overruns its target");
        if (bytes > 0) {
            Step &step = append(kind, order);
            step.from = from;
            step.to = to;
            step.bytes = bytes;
            step.byte = static_cast<int>(integer(byte, 0, 255));
        }
    }

    /* On one rank. Without a count it takes the rest of the source, or if it `scatters` of the target. */
    void collective(const Order &order, Pointer from, Pointer to, const List &count, bool scatters) {
        const size_t elements = span(scatters ? to : from, count) / buffers[from.buffer].element.size;
        if (from.buffer != to.buffer || from.offset != to.offset) {
            transfer(Step::COPY, order, from, to, {number(static_cast<int64_t>(elements))}, number(0));
        }
    }
};

} // namespace tuner_standalone_1

#endif

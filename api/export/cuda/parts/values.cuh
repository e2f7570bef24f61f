/* The values of a manifest's expressions: those of the lookup's arithmetic, and lists of them. */
#ifndef TUNER_VALUES_1
#define TUNER_VALUES_1

#include <algorithm>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

namespace tuner_standalone_1 {

/* Thrown when a plan cannot be made or queued. No exception leaves a launch function. */
struct Refusal {
    std::string message;
    int status = 1; /* A cudaError_t; this one is cudaErrorInvalidValue. */
};

inline void require(bool holds, const char *otherwise) {
    if (!holds) {
        throw Refusal{otherwise};
    }
}

struct Value;
using List = std::vector<Value>;

struct Value {
    tuner_value scalar = tuner_invalid(); /* As it stays in a list. */
    std::shared_ptr<const List> items;    /* Shared, or a short list of lists could unfold into a huge one. */

    Value() = default;
    Value(tuner_value given) : scalar(given) {
        require(!is_list(), "an expression of the manifest has no value at this shape");
    }
    bool is_list() const {
        return scalar.kind == TUNER_IS_INVALID;
    }
};

constexpr int64_t MOST_ITEMS = 1 << 20;

inline Value list(List items) {
    require(items.size() <= MOST_ITEMS, "a list of the manifest is too long");
    Value result;
    result.items = std::make_shared<const List>(std::move(items));
    return result;
}

inline Value number(int64_t integer) {
    return tuner_int(integer);
}

inline List items(const Value &value) {
    require(value.items != nullptr, "an expression of the manifest should give a list");
    return *value.items;
}

inline bool truth(const Value &value) {
    return value.is_list() ? value.items && !value.items->empty() : tuner_holds(value.scalar) != 0;
}

inline int64_t integer(const Value &value, int64_t least = INT64_MIN, int64_t most = INT64_MAX) {
    const tuner_value whole = tuner_to_int(value.scalar);
    require(tuner_holds(tuner_equal(whole, value.scalar)) && least <= whole.integer && whole.integer <= most,
            "a size or an argument of the plan is out of range");
    return whole.integer;
}

/* As a part of a kernel's name. */
inline std::string spell(const Value &value) {
    char digits[32];
    std::snprintf(digits, sizeof digits, "%.17g", value.scalar.real);
    return value.scalar.kind == TUNER_IS_STRING ? value.scalar.string
           : value.scalar.kind == TUNER_IS_REAL ? digits
                                                : std::to_string(integer(value));
}

/* Plans compute with truth values as numbers, so names are compared with 1 for true and 0 for false. */
inline std::string plain(const std::string &name) {
    const char *letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    std::string result;
    for (size_t start = 0, end = 0; start < name.size(); start = end) {
        end = std::max(start + 1, std::min(name.size(), name.find_first_not_of(letters, start)));
        const std::string word = name.substr(start, end - start);
        result += word == "true" ? "1" : word == "false" ? "0" : word;
    }
    return result;
}

inline Value unary(tuner_value (*operation)(tuner_value), const Value &a) {
    return operation(a.scalar);
}

inline Value binary(tuner_value (*operation)(tuner_value, tuner_value), const Value &a, const Value &b) {
    return operation(a.scalar, b.scalar);
}

inline Value add(const Value &a, const Value &b) {
    if (!a.is_list() || !b.is_list()) {
        return binary(tuner_add, a, b);
    }
    List joined = items(a);
    const List tail = items(b);
    joined.insert(joined.end(), tail.begin(), tail.end());
    return list(std::move(joined));
}

inline Value multiply(const Value &a, const Value &b) {
    if (!a.is_list()) {
        return binary(tuner_multiply, a, b);
    }
    const List once = items(a);
    List repeated;
    for (int64_t times = once.empty() ? 0 : integer(b); times > 0 && repeated.size() <= MOST_ITEMS; times--) {
        repeated.insert(repeated.end(), once.begin(), once.end());
    }
    return list(std::move(repeated));
}

inline bool same(const Value &a, const Value &b) {
    if (a.is_list() && b.is_list()) {
        const List left = items(a);
        const List right = items(b);
        return std::equal(left.begin(), left.end(), right.begin(), right.end(), same);
    }
    return tuner_holds(tuner_equal(a.scalar, b.scalar)) != 0;
}

inline Value contains(const Value &wanted, const Value &among) {
    const List all = items(among);
    return number(std::any_of(all.begin(), all.end(), [&](const Value &item) { return same(item, wanted); }));
}

inline Value item_at(const Value &among, const Value &index) {
    const List all = items(among);
    const auto count = static_cast<int64_t>(all.size());
    return all[static_cast<size_t>((integer(index, -count, count - 1) + count) % std::max<int64_t>(count, 1))];
}

inline Value length(const Value &of) {
    return number(static_cast<int64_t>(items(of).size()));
}

inline Value range(const Value &start, const Value &stop, const Value &step = number(1)) {
    const int64_t count = integer(binary(tuner_cdiv, binary(tuner_subtract, stop, start), step), INT64_MIN, MOST_ITEMS);
    List result;
    for (int64_t i = 0; i < count; i++) {
        result.push_back(add(start, multiply(number(i), step)));
    }
    return list(std::move(result));
}

inline Value range(const Value &stop) {
    return range(number(0), stop);
}

inline Value fold(tuner_value (*operation)(tuner_value, tuner_value), const Value &over) {
    const List all = items(over);
    require(!all.empty(), "an empty list has no smallest or largest item");
    Value result = all[0];
    for (size_t i = 1; i < all.size(); i++) {
        result = binary(operation, result, all[i]);
    }
    return result;
}

inline Value total(const Value &over) {
    return fold(tuner_add, add(list({number(0)}), over));
}

/* Python's `or` when `settles` is true, else its `and`. */
template <typename Second>
Value unless(bool settles, Value first, Second second) {
    return truth(first) == settles ? first : Value(second());
}

template <typename Item, typename Wanted>
Value comprehend(Value &variable, Item item, const Value &over, Wanted wanted) {
    const Value outer = variable;
    List result;
    for (const Value &turn : items(over)) {
        variable = turn;
        if (truth(wanted())) {
            result.push_back(item());
        }
    }
    variable = outer;
    return list(std::move(result));
}

} // namespace tuner_standalone_1

#endif

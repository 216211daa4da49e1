// As much TOML as a runtime file needs, so that the example depends on nothing else.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

struct Toml {
    enum class Kind { Word, String, Array, Table };

    Kind kind = Kind::Table;
    // Its name, if it is in a table.
    std::string key;
    // Of a string, a number or a boolean.
    std::string text;
    std::vector<Toml> children;

    static Toml parse(std::string_view source);

    // These throw if the value is of another kind.
    bool boolean() const;
    uint32_t integer() const;
    float number() const;
    const std::string& string() const;
    const std::vector<Toml>& array() const;
    const std::vector<Toml>& table() const;

    [[noreturn]] void refuse(const std::string& reason) const;
};

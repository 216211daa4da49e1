#include "toml.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <stdexcept>

namespace {

constexpr int max_depth = 8;

class Parser {
public:
    explicit Parser(std::string_view source) : source(source) { take("\xef\xbb\xbf"); }

    Toml document() {
        Toml root;
        Toml* table = &root;
        for (skip_space(); position < source.size(); skip_space()) {
            if (take("[[")) {
                table = &add_to_array(root, word());
                expect("]]");
            } else {
                read_entry(*table, 0);
            }
        }
        return root;
    }

private:
    std::string_view source;
    size_t position = 0;

    [[noreturn]] void fail(const std::string& reason) const {
        const auto line = 1 + std::count(source.begin(), source.begin() + position, '\n');
        throw std::runtime_error("line " + std::to_string(line) + ": " + reason);
    }

    void skip_to(size_t found) { position = std::min(found, source.size()); }

    void skip_space() {
        skip_to(source.find_first_not_of(" \t\r\n", position));
        while (position < source.size() && source[position] == '#') {
            skip_to(source.find('\n', position));
            skip_to(source.find_first_not_of(" \t\r\n", position));
        }
    }

    bool take(std::string_view token) {
        skip_space();
        if (source.substr(position, token.size()) != token) return false;
        position += token.size();
        return true;
    }

    void expect(std::string_view token) {
        if (!take(token)) fail("expected `" + std::string(token) + "`");
    }

    std::string word() {
        skip_space();
        const size_t start = position;
        skip_to(source.find_first_of(" \t\r\n#=,[]{}\"'", position));
        if (position == start) fail("expected a key or a value");
        return std::string(source.substr(start, position - start));
    }

    std::string rest_of_string() {
        const size_t start = position, end = source.find(source[position - 1], position);
        if (end == std::string_view::npos) fail("the string has no end");
        position = end + 1;
        return std::string(source.substr(start, end - start));
    }

    static Toml* find(Toml& table, const std::string& key) {
        for (Toml& child : table.children) {
            if (child.key == key) return &child;
        }
        return nullptr;
    }

    Toml& add_to_array(Toml& root, const std::string& key) {
        Toml* array = find(root, key);
        if (!array) array = &root.children.emplace_back(Toml{Toml::Kind::Array, key, "", {}});
        return array->children.emplace_back(Toml{Toml::Kind::Table, key, "", {}});
    }

    void read_entry(Toml& table, int depth) {
        const std::string key = word();
        if (find(table, key)) fail("`" + key + "` is there twice");
        expect("=");
        table.children.push_back(value(key, depth));
    }

    Toml value(const std::string& key, int depth) {
        if (depth > max_depth) fail("values are nested too deeply");
        if (take("\"") || take("'")) return {Toml::Kind::String, key, rest_of_string(), {}};
        const bool is_array = take("[");
        if (!is_array && !take("{")) return {Toml::Kind::Word, key, word(), {}};
        Toml list{is_array ? Toml::Kind::Array : Toml::Kind::Table, key, "", {}};
        const std::string_view end = is_array ? "]" : "}";
        while (!take(end)) {
            if (is_array) {
                list.children.push_back(value(key, depth + 1));
            } else {
                read_entry(list, depth + 1);
            }
            if (!take(",")) {
                expect(end);
                break;
            }
        }
        return list;
    }
};

} // namespace

Toml Toml::parse(std::string_view source) { return Parser(source).document(); }

void Toml::refuse(const std::string& reason) const { throw std::runtime_error("`" + key + "` " + reason); }

bool Toml::boolean() const {
    if (kind != Kind::Word || (text != "true" && text != "false")) refuse("must be true or false");
    return text == "true";
}

uint32_t Toml::integer() const {
    const bool is_hexadecimal = text.rfind("0x", 0) == 0;
    const char* end = text.data() + text.size();
    uint32_t result = 0;
    const auto read = std::from_chars(text.data() + (is_hexadecimal ? 2 : 0), end, result, is_hexadecimal ? 16 : 10);
    if (kind != Kind::Word || read.ec != std::errc() || read.ptr != end) refuse("must be a 32-bit unsigned integer");
    return result;
}

float Toml::number() const {
    char* end = nullptr;
    const float result = std::strtof(text.c_str(), &end);
    if (kind != Kind::Word || *end != 0) refuse("must be a number");
    return result;
}

const std::string& Toml::string() const {
    if (kind != Kind::String) refuse("must be a string");
    return text;
}

const std::vector<Toml>& Toml::array() const {
    if (kind != Kind::Array) refuse("must be an array");
    return children;
}

const std::vector<Toml>& Toml::table() const {
    if (kind != Kind::Table) refuse("must be a table");
    return children;
}

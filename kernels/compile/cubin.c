#include "kernels/compile/cubin.h"

#include <elf.h>
#include <string.h>

#include "base/chars.h"

/* The sections ".nv.info" and ".nv.info.KERNEL" are lists of attributes. */
typedef struct {
    uint8_t format;
    uint8_t kind;
    uint16_t value; /* In FORMAT_SIZED, the number of bytes that follow. */
} attribute_head;

enum {
    FORMAT_SIZED = 4,
    ATTRIBUTE_STACK_BYTES = 0x12,
    ATTRIBUTE_PARAMETER = 0x17,
    ATTRIBUTE_PARAMETER_BYTES = 0x19,
    ATTRIBUTE_REGISTERS = 0x2F,
    ATTRIBUTE_WIDE_PARAMETER = 0x45, /* Where the parameters exceed 4 KiB. */
    RESERVED_SHARED_BYTES = 1024     /* The system's own, counted in from compute capability 9.0 on. */
};

/* What lies outside the file reads as zeros. */
static void read_at(const binary *binary, uint64_t offset, void *result, size_t size) {
    memset(result, 0, size);
    if (offset < binary->cubin_size && size <= binary->cubin_size - offset) {
        memcpy(result, (const char *)binary->cubin + offset, size);
    }
}

static Elf64_Ehdr file_header(const binary *binary) {
    Elf64_Ehdr header;
    read_at(binary, 0, &header, sizeof header);
    return header;
}

static Elf64_Shdr section_at(const binary *binary, size_t index) {
    Elf64_Shdr section;
    read_at(binary, file_header(binary).e_shoff + index * sizeof section, &section, sizeof section);
    return section;
}

static const char *string_at(const binary *binary, size_t table, size_t position) {
    uint64_t offset = section_at(binary, table).sh_offset + position;
    return offset < binary->cubin_size ? (const char *)binary->cubin + offset : "";
}

/* All zeros when there is none. */
static Elf64_Shdr find_section(const binary *binary, const char *prefix, const char *suffix) {
    Elf64_Ehdr header = file_header(binary);
    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section = section_at(binary, i);
        const char *name = string_at(binary, header.e_shstrndx, section.sh_name);
        if (string_starts_with(name, prefix) && string_equal(name + strlen(prefix), suffix)) {
            return section;
        }
    }
    return (Elf64_Shdr){0};
}

static const char *symbol_at(const binary *binary, const Elf64_Shdr *table, size_t index, Elf64_Sym *symbol) {
    read_at(binary, table->sh_offset + index * sizeof *symbol, symbol, sizeof *symbol);
    return string_at(binary, table->sh_link, symbol->st_name);
}

static uint64_t attribute_bytes(attribute_head head) {
    return sizeof head + (head.format == FORMAT_SIZED ? head.value : 0);
}

/* A sized attribute is a symbol's index and a value, and counts only if that symbol is the kernel. */
static int find_attribute(const binary *binary, Elf64_Shdr section, uint8_t kind) {
    Elf64_Shdr symbols = find_section(binary, ".symtab", "");
    for (uint64_t at = section.sh_offset; at < section.sh_offset + section.sh_size;) {
        attribute_head head;
        uint32_t pair[2];
        Elf64_Sym symbol;
        read_at(binary, at, &head, sizeof head);
        read_at(binary, at + sizeof head, pair, sizeof pair);
        if (head.kind == kind && head.format != FORMAT_SIZED) {
            return head.value;
        }
        if (head.kind == kind && string_equal(symbol_at(binary, &symbols, pair[0], &symbol), binary->symbol)) {
            return (int)pair[1];
        }
        at += attribute_bytes(head);
    }
    return 0;
}

static int count_parameters(const binary *binary, Elf64_Shdr section) {
    int count = 0;
    attribute_head head;
    for (uint64_t at = section.sh_offset; at < section.sh_offset + section.sh_size; at += attribute_bytes(head)) {
        read_at(binary, at, &head, sizeof head);
        count += head.kind == ATTRIBUTE_PARAMETER || head.kind == ATTRIBUTE_WIDE_PARAMETER;
    }
    return count;
}

kernel_resources cubin_resources(const binary *binary) {
    Elf64_Shdr common = find_section(binary, ".nv.info", "");
    Elf64_Shdr own = find_section(binary, ".nv.info.", binary->symbol);
    int shared_bytes = (int)find_section(binary, ".nv.shared.", binary->symbol).sh_size;
    bool reserves = shared_bytes >= RESERVED_SHARED_BYTES && find_section(binary, ".nv.shared.reserved.0", "").sh_name;
    return (kernel_resources){
        .registers = find_attribute(binary, common, ATTRIBUTE_REGISTERS),
        .local_bytes = find_attribute(binary, common, ATTRIBUTE_STACK_BYTES),
        .shared_bytes = shared_bytes - (reserves ? RESERVED_SHARED_BYTES : 0),
        .parameter_bytes = find_attribute(binary, own, ATTRIBUTE_PARAMETER_BYTES),
        .parameter_count = count_parameters(binary, own),
    };
}

/* "filters::taps" is mangled as "_ZN7filters4tapsE". This appends all but the "_ZN". */
static void append_mangled(const char *name, text *out) {
    for (const char *at = name + strspn(name, ":"); *at; at += strspn(at, ":")) {
        int length = (int)strcspn(at, ":");
        text_printf(out, "%d%.*s", length, length, at);
        at += length;
    }
    text_append(out, "E");
}

/* A variable that is static, or in an unnamed namespace, gets made-up namespaces before its own. */
static bool is_mangling(const char *symbol, const text *mangled) {
    size_t length = strlen(symbol);
    return string_starts_with(symbol, "_ZN") && length >= strlen("_ZN") + mangled->length &&
           string_equal(symbol + length - mangled->length, text_string(mangled)) &&
           (length == strlen("_ZN") + mangled->length || strstr(symbol, "_INTERNAL_") || strstr(symbol, "_GLOBAL__N_"));
}

bool cubin_find_variable(const binary *binary, const char *name, size_t bytes, cubin_variable *result, error *err) {
    *result = (cubin_variable){0};
    text mangled = {0};
    append_mangled(name, &mangled);
    suggestion guess = {.wrong = name};

    Elf64_Shdr symbols = find_section(binary, ".symtab", "");
    for (size_t i = 0; i < symbols.sh_size / sizeof(Elf64_Sym); i++) {
        Elf64_Sym symbol;
        const char *found = symbol_at(binary, &symbols, i, &symbol);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT) {
            continue;
        }
        suggestion_offer(&guess, found);
        bool fits = string_equal(found, name) || is_mangling(found, &mangled);
        if (fits && (!result->symbol || strlen(found) < strlen(result->symbol))) {
            *result = (cubin_variable){found, symbol.st_size};
        }
    }

    bool ok = text_check(&mangled, err);
    text_free(&mangled);
    if (ok && !result->symbol) {
        return error_set(err, ERROR_INVALID, "its source has no __constant__ variable \"%s\"%s", name,
                         guess.hint[0] ? guess.hint : "; give the name with its namespaces");
    }
    return ok && (bytes <= result->bytes ||
                  error_set(err, ERROR_INVALID, "the __constant__ variable %s has %zu bytes, too few for the %zu given",
                            name, result->bytes, bytes));
}

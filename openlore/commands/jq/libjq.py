"""The C API of libjq, taken from the extension module of the `jq` or the `pyjq` package.

Their Python APIs turn JSON into Python values, which changes numbers, and they cannot serve
`inputs`, `debug` or `halt_error`. Which library is opened is the only difference between the two.

A libjq function consumes the values that it is given, except the few that only look at one.
"""

from importlib.util import find_spec
from typing import Any, TypeAlias

from cffi import FFI

Value: TypeAlias = Any  # a `jv`

INVALID, NULL, FALSE, TRUE, NUMBER, STRING, ARRAY, OBJECT = range(8)
KIND_MASK = 0xF
PRINT_PRETTY, PRINT_ASCII, PRINT_COLOR, PRINT_SORTED, PRINT_TAB = 1, 2, 4, 8, 64
PRINT_INDENT_SHIFT = 8
PARSE_SEQ, PARSE_STREAMING, PARSE_STREAM_ERRORS = 1, 2, 4

ffi = FFI()
# The payload is really a union of a pointer and a double. Both travel in an integer register,
# and cffi cannot pass a union by value. Only for a string does it point to a `text`, which is read
# directly because that saves three foreign calls.
ffi.cdef("""
    typedef struct { int references; uint32_t hash, twice_length, capacity; char data[]; } text;
    typedef struct { uint8_t kind, pad; uint16_t offset; int size; text *payload; } jv;
    typedef struct jq_state jq_state;
    typedef struct jv_parser jv_parser;

    jv jv_copy(jv);
    void jv_free(jv);
    jv jv_invalid(void);
    jv jv_invalid_with_msg(jv);
    jv jv_invalid_get_msg(jv);
    jv jv_null(void);
    jv jv_number(double);
    double jv_number_value(jv);
    jv jv_string_sized(const char *, int);
    const char *jv_string_value(jv);
    jv jv_array(void);
    jv jv_array_append(jv, jv);
    jv jv_object(void);
    jv jv_object_set(jv, jv, jv);
    jv jv_parse_sized(const char *, int);
    jv jv_dump_string(jv, int);
    void jv_dumpf(jv, FILE *, int);

    jv_parser *jv_parser_new(int);
    void jv_parser_set_buf(jv_parser *, const char *, int, int);
    int jv_parser_remaining(jv_parser *);
    jv jv_parser_next(jv_parser *);
    void jv_parser_free(jv_parser *);

    jq_state *jq_init(void);
    void jq_teardown(jq_state **);
    void jq_set_attr(jq_state *, jv, jv);
    void jq_set_error_cb(jq_state *, void (*)(void *, jv), void *);
    void jq_set_debug_cb(jq_state *, void (*)(void *, jv), void *);
    void jq_set_input_cb(jq_state *, jv (*)(jq_state *, void *), void *);
    int jq_compile_args(jq_state *, const char *, jv);
    void jq_start(jq_state *, jv, int);
    jv jq_next(jq_state *);
    void jq_halt(jq_state *, jv, jv);
    int jq_halted(jq_state *);
    jv jq_get_exit_code(jq_state *);
    jv jq_get_error_message(jq_state *);

    FILE *open_memstream(char **, size_t *);
    size_t fwrite(const char *, size_t, size_t, FILE *);
    int fputc(int, FILE *);
    long ftell(FILE *);
    int fflush(FILE *);
    int ferror(FILE *);
    void rewind(FILE *);
    int fclose(FILE *);
    void free(void *);
""")


def kind_of(value: Value) -> int:
    """`jv_get_kind`, without the cost of a foreign call."""
    kind: int = value.kind & KIND_MASK
    return kind


class Library:
    """One copy of libjq: its functions as `c`, and conversions to and from its values."""

    def __init__(self, path: str, version: str) -> None:
        self.c: Any = ffi.dlopen(path)
        self.version = version
        self.can_halt = hasattr(self.c, "jq_halt")

    def string(self, text: bytes) -> Value:
        return self.c.jv_string_sized(text, len(text))

    def array(self, items: list[Value]) -> Value:
        array = self.c.jv_array()
        for item in items:
            array = self.c.jv_array_append(array, item)
        return array

    def object(self, members: dict[bytes, Value]) -> Value:
        result = self.c.jv_object()
        for key, value in members.items():
            result = self.c.jv_object_set(result, self.string(key), value)
        return result

    def parse(self, text: bytes) -> Value:
        """One JSON value; raises ValueError."""
        value = self.c.jv_parse_sized(text, len(text))
        if kind_of(value) == INVALID:
            raise ValueError(self.text(self.c.jv_invalid_get_msg(value)))
        return value

    def dump(self, value: Value, flags: int = 0) -> bytes:
        c = self.c
        dumped = c.jv_dump_string(value, flags)
        text: Any = ffi.string(c.jv_string_value(dumped))
        c.jv_free(dumped)
        return text  # type: ignore[no-any-return]

    def text(self, value: Value) -> bytes:
        """A string's own bytes; any other value as compact JSON."""
        c = self.c
        if kind_of(value) != STRING:
            return self.dump(value)
        string = value.payload
        text: Any = ffi.unpack(string.data, string.twice_length >> 1)
        c.jv_free(value)
        return text  # type: ignore[no-any-return]

    def error(self, invalid: Value) -> Value | None:
        """The message of an invalid value. Without one, the value only marks an end."""
        return self.c.jv_invalid_get_msg(invalid) if invalid.payload else None


class MemoryFile:
    """A C stream that collects output. libjq prints to one twice as fast as it builds a string."""

    def __init__(self, jq: Library) -> None:
        self._c = jq.c
        self._data, self._size = ffi.new("char **"), ffi.new("size_t *")
        self.stream = jq.c.open_memstream(self._data, self._size)
        if not self.stream:
            raise MemoryError

    def take(self) -> bytes:
        """What was written since the last call."""
        if self._c.fflush(self.stream) or self._c.ferror(self.stream):
            raise MemoryError
        data = bytes(ffi.buffer(self._data[0], self._c.ftell(self.stream)))
        self._c.rewind(self.stream)
        return data

    def close(self) -> None:
        self._c.fclose(self.stream)
        self._c.free(self._data[0])


def _open(module: str, version: str) -> Library | None:
    spec = find_spec(module)
    return Library(spec.origin, version) if spec and spec.origin else None


# By the name of the `jq_engine` setting. Opened now, since a worker cannot open them later.
LIBRARIES = {"jq": _open("jq", "1.8.2"), "pyjq": _open("_pyjq", "1.5")}

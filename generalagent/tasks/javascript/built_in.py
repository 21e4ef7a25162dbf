"""The names and modules that Node 20 and later have of their own."""

_GLOBALS = """
    globalThis global undefined NaN Infinity arguments eval isFinite isNaN parseFloat parseInt
    decodeURI decodeURIComponent encodeURI encodeURIComponent escape unescape
    Object Function Boolean Symbol Number BigInt Math Date String RegExp JSON Promise Reflect Proxy Intl Atomics
    Error AggregateError EvalError RangeError ReferenceError SyntaxError TypeError URIError DOMException
    Array Map Set WeakMap WeakSet WeakRef FinalizationRegistry ArrayBuffer SharedArrayBuffer DataView WebAssembly
    Int8Array Uint8Array Uint8ClampedArray Int16Array Uint16Array Int32Array Uint32Array
    BigInt64Array BigUint64Array Float32Array Float64Array
    console process Buffer performance crypto structuredClone queueMicrotask atob btoa
    setTimeout setInterval setImmediate clearTimeout clearInterval clearImmediate
    URL URLSearchParams TextEncoder TextDecoder TextEncoderStream TextDecoderStream Blob File
    AbortController AbortSignal Event EventTarget CustomEvent MessageChannel MessagePort MessageEvent
    ReadableStream WritableStream TransformStream CompressionStream DecompressionStream
    Headers Request Response FormData
"""
_MODULES = """
    assert async_hooks buffer console constants crypto diagnostics_channel events fs os path perf_hooks process
    punycode querystring readline stream string_decoder timers tty url util v8 zlib
"""
GLOBALS = frozenset(_GLOBALS.split())
COMMONJS = ("require", "module", "exports", "__dirname", "__filename")
# Reaching other programs and machines is the job of the project's functions.
REACHING_MODULES = (
    *("child_process", "cluster", "worker_threads", "module", "vm", "repl", "inspector", "wasi"),
    *("net", "tls", "dgram", "dns", "http", "https", "http2"),
)
REACHING_GLOBALS = ("fetch", "WebSocket", "EventSource")
REACHING_MEMBERS = {
    "globalThis": REACHING_GLOBALS,
    "global": REACHING_GLOBALS,
    "process": ("binding", "dlopen", "execve", "getBuiltinModule"),
}
_BARE = {*_MODULES.split(), *REACHING_MODULES}
_PREFIXED = {*_BARE, "sqlite"}


def module_named(package: str) -> str | None:
    """Give the module of Node's that an import names, with or without `node:`."""
    name = package.removeprefix("node:")
    return name if name in (_BARE if name == package else _PREFIXED) else None

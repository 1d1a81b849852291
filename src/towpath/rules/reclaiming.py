"""What clean-up may remove."""

CACHES = frozenset(
    (
        *("node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".svelte-kit", ".turbo", ".angular"),
        *(".parcel-cache", ".vite", ".nyc_output", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"),
        *(".hypothesis", ".tox", ".nox", ".eggs", ".import_linter_cache", ".gradle", ".dart_tool", ".stack-work"),
        *("dist-newstyle", ".zig-cache", "zig-cache", ".sass-cache", ".ccls-cache", "elm-stuff"),
    )
)
# A file that a tool leaves at the top of a folder which it can make again, whatever the folder is called.
CACHE_MARKS = frozenset(("CACHEDIR.TAG", "pyvenv.cfg"))

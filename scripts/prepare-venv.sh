#!/bin/sh
# Create .venv with the Python version of .python-version, or else with a newer python3. $PYTHON overrides both.
# A .venv of that version is left untouched; any other is recreated.
set -eu
cd "$(dirname "$0")/.."
root=$PWD
required_version=$(tr -d '[:space:]' < .python-version)

# Print the MAJOR.MINOR of the interpreter $2, run in the directory $1. Print nothing if it does not run.
get_version() {
    (cd "$1" && "$2" --version 2>/dev/null) | sed -n 's/^Python \([0-9]*\.[0-9]*\).*/\1/p'
}

# Succeed if the interpreter $1 runs and is new enough, and set $interpreter, $directory and $version.
try_interpreter() {
    interpreter=$1
    [ -x "$interpreter" ] || return 1
    # Here every pyenv shim fails unless pyenv has the version of .python-version. In / it runs the user's default.
    for directory in "$root" /; do
        version=$(get_version "$directory" "$interpreter")
        if [ "${version%.*}" = 3 ] && [ "${version#*.}" -ge "${required_version#*.}" ]; then
            return 0
        fi
    done
    return 1
}

search_path() {
    IFS=:
    for entry in $PATH; do
        if try_interpreter "$entry/$1"; then
            return 0
        fi
    done
    return 1
}

if [ -n "${PYTHON:-}" ]; then
    if ! try_interpreter "$(command -v "$PYTHON")"; then
        echo "PYTHON=$PYTHON is not a working Python $required_version or later." >&2
        exit 1
    fi
elif ! { search_path "python$required_version" || try_interpreter "$root/.venv/bin/python$required_version" || search_path python3; }; then
    echo "Python $required_version is required: PATH has no working python$required_version, and no python3 that is new enough." >&2
    echo "Install it, for example with 'pyenv install $required_version' or 'uv python install $required_version', or set PYTHON=PATH." >&2
    exit 1
fi

if [ "$(get_version "$root" .venv/bin/python)" != "$version" ]; then
    echo "Creating .venv with Python $version ($interpreter)" >&2
    (cd "$directory" && "$interpreter" -m venv --clear "$root/.venv")
elif [ ! -x .venv/bin/pip ]; then
    .venv/bin/python -m ensurepip --default-pip
fi

# Sourced from the top of the checkout. Installs the pinned test tools once, and sets $python.

export NODEWARD_TOOLS=${NODEWARD_TOOLS:-$PWD/target/tools}
python=$NODEWARD_TOOLS/venv/bin/python

if ! cmp -s tests/requirements.txt "$NODEWARD_TOOLS/venv/installed.txt"; then
    python3 -c 'import sys; sys.exit("The tests need Python 3.11 or later." if sys.version_info < (3, 11) else 0)'
    echo "Installing Python packages in $NODEWARD_TOOLS/venv" >&2
    python3 -m venv "$NODEWARD_TOOLS/venv"
    "$python" -m pip install --quiet --requirement tests/requirements.txt
    cp tests/requirements.txt "$NODEWARD_TOOLS/venv/installed.txt"
fi

programs=(kubernetes-helm=4.2.0)
[[ -n ${KUBEBUILDER_ASSETS:-} ]] || programs+=(kubernetes-server=1.34.3 etcd=3.4.16)
"$python" tests/install.py "$NODEWARD_TOOLS/servers" "${programs[@]}"

"""A submodule at `lib`, with a remote of its own."""


def add_submodule(repo):
    repo.sh(
        """
        git init -q --bare ../lib.git; git clone -q ../lib.git ../lib-work 2>/dev/null
        (cd ../lib-work; echo 1 >version; git add .; git commit -qm one; git push -q origin HEAD:main)
        git submodule add -q "$(cd ../lib.git; pwd)" lib; git commit -qm 'Add lib'"""
    )


def bump_submodule(repo):
    """Returns the new pin."""
    repo.sh(
        """
        (cd lib; git commit -q --allow-empty -m next; echo next >>version; git commit -qam next)
        git -C lib push -q origin HEAD:main; git commit -qm 'Bump lib' lib"""
    )
    return repo.git("rev-parse", "HEAD:lib")

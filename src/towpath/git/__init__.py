"""The git program, through one runner."""

from towpath.git.repo import Repo
from towpath.git.runner import NETWORK_TIMEOUT, Git, GitFailed, decode, encode

"""Where clouds and registries keep a person's logins, so that the sandbox can hide them."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple


class Service(NamedTuple):
    """Paths are from the home folder, and names are separated by spaces."""

    paths: str = ""
    mixed: str = ""  # settings too: without its mirror's address, a client would ask the public registry
    pointers: str = ""  # variables that name further paths
    variables: str = ""  # a pattern
    refreshed: str = ""  # what a client writes when it renews its token


SERVICES = {
    "aws": Service(
        ".aws .s3cfg",
        pointers="AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE AWS_WEB_IDENTITY_TOKEN_FILE",
        variables=r"AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|(SESSION|SECURITY)_TOKEN|BEARER_TOKEN_\w+|CONTAINER_\w+)",
        refreshed=".aws/sso/cache .aws/cli/cache",
    ),
    "google": Service(
        ".config/gcloud .boto .gsutil .config/configstore/firebase-tools.json",
        pointers="CLOUDSDK_CONFIG GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE",
        variables="GOOGLE_(CREDENTIALS|OAUTH_ACCESS_TOKEN)|CLOUDSDK_AUTH_ACCESS_TOKEN|FIREBASE_TOKEN",
    ),
    "azure": Service(
        ".azure",
        pointers="AZURE_CONFIG_DIR AZURE_CLIENT_CERTIFICATE_PATH AZURE_FEDERATED_TOKEN_FILE",
        variables="(AZURE|ARM)_CLIENT_SECRET|ARM_ACCESS_KEY|AZURE_(PASSWORD|STORAGE_(KEY|CONNECTION_STRING))",
    ),
    "kubernetes": Service(".kube .config/helm .config/argocd", pointers="KUBECONFIG"),
    "docker": Service(
        ".docker .config/containers/auth.json",
        pointers="DOCKER_CONFIG REGISTRY_AUTH_FILE",
        variables="DOCKER(HUB)?_(AUTH_CONFIG|PASSWORD|TOKEN)",
    ),
    "terraform": Service(".terraformrc .terraform.d/credentials.tfrc.json", variables=r"TFE_TOKEN|TF_TOKEN_\w+"),
    "pulumi": Service(".pulumi/credentials.json", variables="PULUMI_ACCESS_TOKEN"),
    "vault": Service(".vault-token", variables="VAULT_TOKEN"),
    "oracle": Service(".oci"),
    "digitalocean": Service(".config/doctl", variables="DIGITALOCEAN_(ACCESS_)?TOKEN"),
    "hetzner": Service(".config/hcloud", variables="HCLOUD_TOKEN"),
    "cloudflare": Service(".cloudflared .wrangler .config/.wrangler", variables="CLOUDFLARE_API_(TOKEN|KEY)"),
    "fly": Service(".fly/config.yml", variables="FLY_(API|ACCESS)_TOKEN"),
    "netlify": Service(".config/netlify", variables="NETLIFY_AUTH_TOKEN"),
    "vercel": Service(".local/share/com.vercel.cli", variables="VERCEL_TOKEN"),
    "rclone": Service(".config/rclone"),
    "npm": Service(
        mixed=".npmrc .yarnrc .yarnrc.yml .config/pnpm/rc .config/pnpm/auth.ini .bunfig.toml",
        variables=r"(NPM|NODE_AUTH|YARN_NPM_AUTH)_TOKEN|(?i:npm_config_.*_(auth|authToken|password))",
    ),
    "pypi": Service(
        ".pypirc .config/pypoetry/auth.toml .local/share/uv/credentials",
        mixed=".config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml",
        variables=r"TWINE_PASSWORD|UV_(PUBLISH_TOKEN|\w+_PASSWORD)|POETRY_(PYPI_TOKEN_\w+|HTTP_BASIC_\w+)",
    ),
    "crates": Service(
        ".cargo/credentials.toml .cargo/credentials",
        ".cargo/config.toml .cargo/config",
        variables=r"CARGO_REGISTR(Y|IES_\w+)_TOKEN",
    ),
    "rubygems": Service(
        ".gem/credentials .local/share/gem/credentials",
        ".bundle/config .gemrc",
        variables=r"GEM_HOST_API_KEY|BUNDLE_\w+__\w+",
    ),
    "maven": Service(mixed=".m2/settings.xml .gradle/gradle.properties"),
    "composer": Service(".composer/auth.json .config/composer/auth.json", variables="COMPOSER_AUTH"),
}
_MOVED_BY = {".config": "XDG_CONFIG_HOME", ".local/share": "XDG_DATA_HOME", ".cargo": "CARGO_HOME"}
_IN_URL = r"(?<=://)[^/@\s]+@"
_IN_SETTINGS = re.compile(
    rf"(?im){_IN_URL}|<(password|passphrase)>[^<]*</\1>"
    r"|(?<=[{,])[ \t]*(?:token|password)[ \t]*=[ \t]*([\"']).*?\2[ \t]*,?"  # in one of TOML's inline tables
    r"|^[^=\n<{]*(?:_auth|token|pass(?:word)?|secret|npmAuthIdent|(?:api|signing)[._]?key|\.key)"
    r"[\"']?(?:[ \t]*[=:]|[ \t]+\").*"
    r"|^BUNDLE_\w+__\w+: \"?[^\s\"/]+:[^/].*"
)
_IN_GIT_CONFIG = re.compile(rf"(?im){_IN_URL}|^\s*extraheader\s*=.*")


def at_home(names: str) -> Iterator[Path]:
    """Each in its usual place, and where a variable has moved it."""
    for name in names.split():
        yield Path.home() / name
        for folder, variable in _MOVED_BY.items():
            if name.startswith(f"{folder}/") and os.environ.get(variable):
                yield Path(os.environ[variable], name.removeprefix(f"{folder}/"))


def settings_files(service: Service) -> list[Path]:
    named = (value for name, value in os.environ.items() if name.upper() == "NPM_CONFIG_USERCONFIG")
    return [*at_home(service.mixed), *(Path(each).expanduser() for each in named if service is SERVICES["npm"])]


def pointed_at(service: Service, env: Mapping[str, str]) -> list[Path]:
    names = (name for variable in service.pointers.split() for name in env.get(variable, "").split(os.pathsep))
    paths = (Path(name).resolve() for name in map(os.path.expanduser, names) if os.path.isabs(name))
    return [path for path in paths if (path.is_file() or path.is_dir()) and not Path.home().is_relative_to(path)]


def places(service: Service) -> set[Path]:
    return {path.resolve() for path in (*at_home(f"{service.paths} {service.mixed}"), *pointed_at(service, os.environ))}


def holds_login(service: Service, variable: str) -> bool:
    return variable in service.pointers.split() or bool(re.fullmatch(service.variables, variable))


def without_url_login(variable: str, value: str) -> str:
    """An index's address is needed, and may have a password in it."""
    is_index = re.search(r"(?i)index|registry|goproxy|find_links", variable)
    return re.sub(_IN_URL, "", value) if is_index else value


def removed_from(text: str, *, is_gits: bool) -> str:
    return (_IN_GIT_CONFIG if is_gits else _IN_SETTINGS).sub("", text)

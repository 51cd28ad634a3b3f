"""Confinement by macOS's Seatbelt, through sandbox-exec."""

from .policy import Policy

FIX = "It needs macOS, with /usr/bin/sandbox-exec."
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))"""
_NETWORK = """(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SecurityServer"))"""


def wrap(policy: Policy, argv: list[str]) -> list[str]:
    rules = [(path, "allow file-read*") for path in policy.readable]
    rules += [(path, "allow file-read* file-write*") for path in policy.writable]
    rules += [(path, "deny file-write*") for path in policy.frozen]
    rules += [(path, "deny file-read-data file-write*") for path in policy.hidden]
    profile, parameters = [_BASE, *([_NETWORK] if policy.network else [])], []
    # The last matching rule wins. Paths go in as parameters, so none can be read as profile text.
    for number, (path, rule) in enumerate(sorted(rules, key=lambda rule: len(rule[0].resolve().parts))):
        profile.append(f'({rule} (subpath (param "P{number}")))')
        parameters.append(f"-DP{number}={path.resolve()}")
    return ["/usr/bin/sandbox-exec", "-p", "\n".join(profile), *parameters, "--", *argv]


def gaps() -> list[str]:
    return ["The Seatbelt profile has never been run on macOS by this project's tests."]

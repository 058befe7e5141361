"""Commands for reaching a coordinator."""

from pathlib import Path

import click

from coordinator.contract.console import FILE, json_option, print_json, say
from coordinator.contract.errors import CohortiumError
from siteapp.cli.common import open_site


@click.command()
@click.argument("invitation", type=FILE)
def enroll(invitation: Path) -> None:
    """Join the federation that sent INVITATION."""
    from coordinator.contract.invitation import read_invitation

    invited = read_invitation(invitation)
    federation = open_site().enrol(invited)
    say(f"Enrolled in {federation.name} as {federation.site}.\nFingerprint: {federation.id}")


@click.command()
@click.argument("invitation", type=FILE, required=False)
@json_option
def doctor(invitation: Path | None, as_json: bool) -> None:
    """Test the way to each coordinator, or to the one in INVITATION, and the graphics card."""
    import msgspec

    from coordinator.contract.invitation import read_invitation
    from siteapp.federation.doctor import diagnose
    from siteapp.learning.graphics import examine_graphics

    site = open_site()
    targets = [read_invitation(invitation)] if invitation else site.federations()
    device = examine_graphics(site.settings().allow_gpu)
    if not as_json:
        say(device.text)
    if not targets:
        raise CohortiumError("This site is in no federation. Enrol, or give an invitation to test.")
    results = {f"{each.host}:{each.port}": diagnose(site.memberships, each) for each in targets}
    ok = all(steps[-1].ok for steps in results.values())
    if as_json:
        print_json(msgspec.to_builtins({"ok": ok, "coordinators": results, "device": device}))
    else:
        for address, steps in results.items():
            say(address)
            for each in steps:
                say(f"  {'ok' if each.ok else 'FAILED':<7}{each.step}: {each.text}")
    click.get_current_context().exit(0 if ok else 1)


@click.command()
@click.option("--proxy", metavar="URL|system|direct", help="Such as http://user@proxy:3128.")
@click.option("--proxy-password-file", type=FILE, help="Keeps it out of your shell's history.")
@click.option("--gpu/--no-gpu", default=None, help="Whether to train on CUDA when there is one.")
def settings(proxy: str | None, proxy_password_file: Path | None, gpu: bool | None) -> None:
    """Show or change the proxy and the device."""
    from urllib.parse import quote

    from msgspec.structs import replace

    from siteapp.learning.graphics import examine_graphics
    from siteapp.privacy.vault import read_passphrase

    if proxy_password_file is not None:
        user, at, host = (proxy or "").rpartition("@")
        if not at:
            raise click.UsageError("A password needs --proxy http://user@host:port.")
        proxy = f"{user}:{quote(read_passphrase(proxy_password_file), safe='')}@{host}"
    site = open_site()
    if proxy is not None:
        site.change_settings(replace(site.settings(), proxy="" if proxy == "system" else proxy))
    if gpu is not None:
        site.change_settings(replace(site.settings(), allow_gpu=gpu))
    say(f"Proxy: {site.settings().proxy.rpartition('@')[2] or 'system'}")
    say(examine_graphics(site.settings().allow_gpu).text)

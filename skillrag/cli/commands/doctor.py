"""The command that checks this machine."""

from argparse import Namespace
from dataclasses import asdict
from typing import Any

from skillrag.cli.arguments import Commands
from skillrag.cli.terminal import visible
from skillrag.settings import DEVICES, PRECISIONS


def add_to(commands: Commands) -> None:
    command = commands.add(doctor, "Check the hardware, the model, access to Gemma2 and the disk.")
    command.add_argument("--model", help="check this model instead of the default")
    command.add_argument("--precision", choices=PRECISIONS)
    command.add_argument("--device", choices=DEVICES)


def doctor(arguments: Namespace) -> dict[str, Any]:
    from skillrag.model.doctor import examine
    from skillrag.model.hardware import detect_hardware

    hardware = detect_hardware(arguments.device)
    findings = list(examine(hardware, arguments.model, arguments.precision))
    for finding in findings:
        print(visible(f"{'PROBLEM' if finding.fix else 'ok':8}{finding.about}: {finding.found}"))
        if finding.fix:
            print(visible(f"{'':8}{finding.fix}"))
    problems = sum(bool(finding.fix) for finding in findings)
    return {"problems": problems, "findings": list(map(asdict, findings))}

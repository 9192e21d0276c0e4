"""Execution of a job under Hydra, as a single run or a sweep, with one-line error messages."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from harness.errors import InputError
from harness.pipeline.hydra_state import initialize_hydra
from harness.pipeline.overrides import CommandLine, format_hydra_error, parse_command_line
from harness.resources import CONF_DIRECTORY

type Job[T] = Callable[[dict[str, Any], int | None], T]
"""Takes the resolved settings, and the job number if it is part of a sweep."""
OverrideProvider = Callable[[CommandLine], list[str]]
"""Returns overrides to insert before the user's."""


def run_hydra[T](
    job: Job[T], config_name: str, arguments: Sequence[str], get_implied_overrides: OverrideProvider | None = None
) -> list[T]:
    """Run `job` once, or once per variant of a sweep, and return its results."""
    command_line = parse_command_line(arguments, config_name)
    user_directories = [
        directory
        for directory in command_line.config_directories
        if (directory / f"{command_line.config_name}.yaml").is_file() and command_line.config_name != config_name
    ]
    search_path = ",".join(
        f"'file://{directory.resolve().as_posix()}'" for directory in [CONF_DIRECTORY, *command_line.config_directories]
    )
    try:
        with initialize_hydra(user_directories[0] if user_directories else CONF_DIRECTORY) as loader:

            def compose_config(overrides: list[str], mode: RunMode) -> DictConfig:
                return loader.load_configuration(
                    command_line.config_name, [f"hydra.searchpath=[{search_path}]", *overrides], mode
                )

            mode = RunMode.MULTIRUN if command_line.is_sweep else RunMode.RUN
            overrides = command_line.overrides
            if get_implied_overrides and (implied_overrides := get_implied_overrides(command_line)):
                overrides = implied_overrides + command_line.to_force_add_overrides()
            settings = compose_config(overrides, mode)
            if command_line.print_scope:
                _print_config(settings, command_line)
                return []
            if not command_line.is_sweep and settings.hydra.mode != RunMode.MULTIRUN:
                HydraConfig.instance().set_config(settings)
                return [job(_resolve_config(settings), None)]
            settings = settings if command_line.is_sweep else compose_config(overrides, RunMode.MULTIRUN)
            context = HydraContext(loader, Callback())  # type: ignore[arg-type]
            sweeper = Plugins.instance().instantiate_sweeper(
                hydra_context=context, task_function=partial(_run_sweep_job, job), config=settings
            )
            batches = sweeper.sweep(list(settings.hydra.overrides.task))
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise InputError(format_hydra_error(error)) from None
    results = [job_return.return_value for batch in batches for job_return in batch]
    for result in results:
        if isinstance(result, Exception):
            raise result
    return results


def has_custom_launcher() -> bool:
    """Check, inside a sweep's job, whether the user set a launcher, such as `hydra/launcher=submitit_slurm`."""
    return bool(HydraConfig.get().runtime.choices["hydra/launcher"] != "basic")


def _resolve_config(settings: DictConfig) -> dict[str, Any]:
    names = [name for name in settings if name != "hydra"]
    config: Any = OmegaConf.to_container(OmegaConf.masked_copy(settings, names), resolve=True, throw_on_missing=True)  # type: ignore[arg-type]
    return dict(config)


def _run_sweep_job[T](job: Job[T], settings: DictConfig) -> T | Exception:
    """Return an error instead of raising it, because a launcher logs any exception that passes through it."""
    try:
        return job(_resolve_config(settings), int(HydraConfig.get().job.num))
    except (InputError, OSError) as error:
        return error
    except OmegaConfBaseException as error:
        return InputError(format_hydra_error(error))


def _print_config(settings: DictConfig, command_line: CommandLine) -> None:
    names = [
        name
        for name in settings
        if command_line.print_scope == "all" or (name == "hydra") == (command_line.print_scope == "hydra")
    ]
    subset = OmegaConf.masked_copy(settings, names)  # type: ignore[arg-type]
    absent = object()
    selected = OmegaConf.select(subset, command_line.package, default=absent) if command_line.package else subset
    if selected is absent:
        raise InputError(f"--package {command_line.package}: there is no such setting")
    if OmegaConf.is_config(selected):
        print(OmegaConf.to_yaml(selected, resolve=command_line.resolve), end="")
    else:
        print("null" if selected is None else selected)

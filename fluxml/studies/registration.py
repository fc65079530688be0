"""The name under which a study's model is registered, and what goes with it."""

from fluxml.evaluation.preparation import PreparedStudy
from fluxml.tracking.parked import parked
from fluxml.tracking.runs import Registration, check_name


def registration(setup: PreparedStudy, key: str = "", each: bool = False) -> Registration:
    """Models share a name, and so a champion, only if they predict the same thing at the same site.

    Where another site has the usual name, the folder of the data is put into it. With a model for `each`
    site, the site's name is added to one that the user has given.
    """
    study, site, table = setup.study, setup.study.site, setup.table
    if study.registry.name:
        name = f"{study.registry.name}-{table.name}" if each else study.registry.name
        return Registration([name], True, study.registry.champion, key, parked(setup.source))
    targets = [name for name in setup.task.targets if name.casefold() != study.name.casefold()]
    place = (
        [f"{site.latitude:.3f}N{site.longitude:.3f}E"] if None not in (site.latitude, site.longitude) else []
    )
    folders = [
        [],
        *([file.parent.name] for file in table.files[:1] if not table.name.startswith(file.parent.name)),
    ]
    names = ["-".join([study.name, *targets, *folder, table.name, *place]) for folder in folders]
    return Registration(names, False, study.registry.champion, key, parked(setup.source))


def check_registration(setup: PreparedStudy) -> None:
    if name := setup.study.registry.name:
        check_name(name, setup.task.targets, setup.task.kind)

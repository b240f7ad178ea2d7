"""What a job may do beyond the default. The warm parent reads this module too."""

from typing import NamedTuple


class Profile(NamedTuple):
    """Jobs with different profiles get different warm parents. Pass its fields by name.

    An ordinary child of a judge gains nothing from a profile, so an answer's Python never does.

    Attributes:
        programs: The judge may `start_shell`, `start_executable` and `start_assistant`, for
            children that run the system's programs.
        devices: Device files for the judge, and for the children that it starts `on_device`. Those
            may also start programs, and have no limit on their address space.
        readable: Further files and folders that those, and children on a device, may read and run.
        variables: The caller's environment variables that the parent sees while it imports the
            judge's module, as names or as patterns like `TRITON_*`. No child sees them.
        listable: Folders in which programs may see the names, and read only what is `readable`.
        disk_factor: How many times the usual bytes and entries the scratch folder may hold, and
            how many times the usual size a file of a shell or of a command may have.
        generation: Change it when a `readable` folder is replaced, since a parent's right to read
            a folder ends with that folder.
        parents: With `devices`, how many parents all the workers of a process share.
        store: With `devices`, a folder that the judge may read and write, and no child can see.
    """

    programs: bool = False
    devices: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    listable: tuple[str, ...] = ()
    disk_factor: int = 1
    generation: int = 0
    parents: int = 1
    store: str = ""

    @property
    def starts_programs(self) -> bool:
        """Whether some child may, be it a shell or on a device."""
        return self.programs or bool(self.devices)

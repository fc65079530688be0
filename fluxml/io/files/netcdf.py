"""Station series in CF netCDF files."""

import io

import pandas as pd

from fluxml.errors import InputError
from fluxml.io.limits import check_shape
from fluxml.io.raw_table import NoTableError

SIGNATURES = (b"CDF\x01", b"CDF\x02", b"\x89HDF")


def netcdf_frame(source: str, content: bytes) -> pd.DataFrame:
    """The variables along time, or along time and the one dimension of stations. `attrs` has their units."""
    try:
        import xarray

        data = xarray.open_dataset(io.BytesIO(content), decode_timedelta=False)
    except ImportError:
        raise InputError(
            f"{source} is a netCDF file. To read it, install fluxml with its extra 'netcdf'."
        ) from None
    except (ValueError, OSError, IndexError) as failure:
        raise InputError(f"{source} cannot be read as netCDF: {failure}") from None
    time = next((name for name in data.dims if data[name].dtype.kind == "M"), None)
    if time is None:
        raise NoTableError(source)
    data = data.squeeze([name for name, size in data.sizes.items() if size == 1 and name != time])
    # The dimension of stations is what all variables have beside time. At most one variable may lack it.
    shapes = [set(each.dims) - {time} for each in data.data_vars.values() if time in each.dims]
    with_more = [shape for shape in shapes if shape]
    others = set.intersection(*with_more) if with_more and len(shapes) - len(with_more) <= 1 else set()
    if len(others) > 1:
        raise InputError(f"{source} holds a grid. Select the cells of your stations first.")
    data = data.drop_dims(set(data.dims) - {time, *others})
    stations = max([1, *(data.sizes[name] for name in others)])
    check_shape(source, data.sizes[time] * stations, len(data.variables))
    new_names = {time: "time"} | dict.fromkeys(others, "station")
    frame = data.to_dataframe().reset_index().rename(columns=new_names)
    frame = frame.drop(columns=["x", "y", "z"], errors="ignore")
    frame.attrs["units"] = {name: str(each.attrs.get("units", "")) for name, each in data.variables.items()}
    return frame

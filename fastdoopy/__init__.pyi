from .adapters.biopython import from_seqrecords as from_seqrecords, to_seqrecords as to_seqrecords
from .cli.settings import Settings as Settings, load_settings as load_settings
from .codecs import Codec as Codec
from .codecs.command import CommandCodec as CommandCodec
from .commands._runs import Outcome as Outcome
from .commands._storing import CompressOptions as CompressOptions
from .commands.align import align as align
from .commands.benchmark import benchmark as benchmark
from .commands.bin import Binning as Binning, bin as bin
from .commands.cache import CacheEntry as CacheEntry, cache as cache
from .commands.cat import cat as cat
from .commands.compare import Comparison as Comparison, compare as compare
from .commands.compress import compress as compress, compress_all as compress_all
from .commands.count import count as count
from .commands.decompress import decompress as decompress
from .commands.info import info as info, info_all as info_all
from .commands.kmers import KmerSummary as KmerSummary, kmer_batches as kmer_batches, kmers as kmers
from .commands.search import search as search, search_batches as search_batches
from .commands.stats import stats as stats
from .commands.verify import find_damage as find_damage, verify as verify
from .containers.uc.provenance import Provenance as Provenance
from .containers.uc.reference import ReferenceInfo as ReferenceInfo
from .containers.uc.writer import Compression as Compression
from .engines import (
    Engine as Engine,
    Job as Job,
    LocalEngine as LocalEngine,
    MapJob as MapJob,
    RunOptions as RunOptions,
    SplitJob as SplitJob,
    Task as Task,
    Work as Work,
    run as run,
)
from .engines.dask import DaskEngine as DaskEngine
from .engines.hadoop import HadoopEngine as HadoopEngine
from .engines.records import RecordJob as RecordJob
from .engines.side_folders import SideFolder as SideFolder
from .engines.spark import SparkEngine as SparkEngine
from .errors import (
    CodecError as CodecError,
    CodecMissingError as CodecMissingError,
    DamageError as DamageError,
    FastdoopyError as FastdoopyError,
    FormatError as FormatError,
    IncompleteError as IncompleteError,
    JobError as JobError,
    MismatchError as MismatchError,
    MissingReferenceError as MissingReferenceError,
    NotFoundError as NotFoundError,
    SplitError as SplitError,
    StorageError as StorageError,
    UsageError as UsageError,
    VersionError as VersionError,
)
from .jobs.align.mappers import list_mappers as list_mappers
from .jobs.align.summary import Alignment as Alignment
from .jobs.binning.truth import Scores as Scores
from .jobs.kmers.table import spell_kmers as spell_kmers
from .jobs.stats.summary import Stats as Stats
from .jobs.transform import transform as transform
from .kernels.records import Record as Record
from .reading.inspection import Info as Info, MemberInfo as MemberInfo
from .reading.naming import group_by_name as group_by_name
from .reading.reader import Piece as Piece, Reader as Reader, open as open
from .reading.splits import (
    Split as Split,
    paired_splits as paired_splits,
    split_at as split_at,
    splits as splits,
)
from .records.batch import Batch as Batch
from .records.column import Column as Column
from .storage.hadoop_conf import using_s3_keys as using_s3_keys
from .writing.streaming import stream_text as stream_text
from .writing.trials import (
    CodecStatus as CodecStatus,
    Trial as Trial,
    list_codecs as list_codecs,
    try_codecs as try_codecs,
)
from .writing.writer import Writer as Writer

__version__: str

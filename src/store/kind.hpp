#pragma once

// The kinds of record in the "index", the SQLite key-value table of Slipway's local build cache. Below, a
// "diff" is the tree of files that a step or a layer changed, and a DiffRef refers to a stored diff. An
// "object" is the file in which a large file's content is kept.

namespace slipway::store {

// Each comment reads "key -> value". The numbers are stored on disk, and must never change.
enum class RecordKind {
  Content = 1,      // content digest -> the bytes of a small file, or the mtime of a large file's object
  Step = 2,         // cache key -> the step's StepResult
  Shortcut = 3,     // hash of a file selection or a layer split -> the files' digest, or the split's parts
  FileDigest = 4,   // a context file's device and inode -> the file's times, size and content digest
  Unpacked = 5,     // a layer's diff id -> the layer's DiffRef
  Layer = 6,        // a diff and a codec -> the blob and diff id of the compressed layer
  Piece = 7,        // a range of a large file and a codec -> where a blob has that range, compressed
  Directory = 8,    // the name of a completely written overlay lower directory -> a DirectoryRecord
  Probe = 9,        // a feature test of the running kernel -> the result
  Download = 10,    // a URL or a git commit -> the downloaded diff, and perhaps an ETag
  KeyInputs = 11,   // cache key -> the separate inputs that the key was computed from
  LastKey = 12,     // a step's position in a project -> the step's most recent cache key
  Audit = 13,       // an image and a list of GPUs -> the audit's findings
  Usage = 14,       // a step's position in a project -> the time and memory that the step took
  Used = 15,        // another record's kind and key -> the hour in which that record was last used
  FileFacts = 16,   // a content digest, followed by a hash of how it was examined -> the audit's facts
  Reads = 17,       // a command in a project -> the cache key of its last run, and the paths that it read
  Checkpoint = 18,  // "latest" -> "1"; only the serial number matters (Index::checkpoint())

  // The index has no records of the kinds below.
  // They exist so that a process can "pin" such things, which keeps gc from removing them (store/lease.hpp).
  Blob = 100,        // the key is the blob's digest
  Diff = 101,        // the key is an encoded DiffRef; the pin also keeps the content of the diff's files
  CacheMount = 102,  // the key is the name of the mount's directory
};

}  // namespace slipway::store

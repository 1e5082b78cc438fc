#pragma once

namespace slipway::store {

// The numbers are stored.
enum class RecordKind {
  Content = 1,     // content digest -> the bytes of a small file, or the time of one kept in objects/
  Step = 2,        // cache key -> the step's diff
  Shortcut = 3,    // a key that is cheap to compute -> the digest of the files that it stands for
  FileDigest = 4,  // a context file's device and inode -> its times, size and digest
  Unpacked = 5,    // a layer's diff id -> its diff
  Layer = 6,       // a diff and how it is compressed -> the layer's blob and diff id
  Piece = 7,       // part of a large file and how it is compressed -> where in a blob that already is
  Directory = 8,   // the name of a directory in trees/ -> its size; it is complete
  Probe = 9,       // a question about this kernel -> the answer
  Download = 10,   // a URL or commit -> the diff that it gave, and perhaps its ETag
  KeyInputs = 11,  // cache key -> the step's inputs, one by one
  LastKey = 12,    // a step's place in a project -> the key that it had last
  Audit = 13,      // an image and some GPUs -> the findings
  Usage = 14,      // a step's place in a project -> its time and memory
  Used = 15,       // another record's kind and key -> the hour of its last use
  // These are no records, but can be pinned.
  Blob = 100,        // by digest
  Diff = 101,        // by its DiffRef, with the content of its files
  CacheMount = 102,  // by its directory's name
};

}  // namespace slipway::store

# shellcheck shell=sh
# sdist.sh ARGUMENT...
# Runs sdist.py with the indexes that the lock was made against.

# shellcheck source=kit/system/common.sh
. /mnt/kit/system/common.sh

use_site_indexes
exec /opt/installer-python /mnt/kit/source/sdist.py "$@"

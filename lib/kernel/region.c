// SPDX-License-Identifier: MIT
/* Regions: the pages under a pool, from the module or without it. */
#include "kernel/region.h"

#include <string.h>
#include <sys/mman.h>

#include <linux/markpool.h>

#include "core/error.h"
#include "core/fork.h"
#include "kernel/device.h"
#include "kernel/memory_limit.h"
#include "kernel/sys.h"
#include "kernel/unused.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define HELD                                               \
	(MARK_GUARANTEE_RESIDENT | MARK_GUARANTEE_LOCKED | \
	 MARK_GUARANTEE_PINNED)

/* No machine has this much, and sums below it do not wrap. */
#define REGION_MAX ((size_t)1 << 48)

/* Growing regions start this far apart, where the address space allows. */
#define SPACING ((uintptr_t)256 << 30)
#define SLOTS_MIN 8

/* At that spacing, this many starts span 128 TiB. */
#define TRIES_MAX 512

/* What a growing region may reach before the limits are first read. */
#define FIRST_ALLOWANCE (1 << 20)

_Static_assert(MARK_NAME_MAX == MARKPOOL_NAME_MAX, "names must pass whole");
_Static_assert((int)MARK_SEAL_ALLOC == (int)MARKPOOL_SEAL_ALLOC &&
		       (int)MARK_SEAL_WRITE == (int)MARKPOOL_SEAL_WRITE,
	       "seals must pass unchanged");

/*
 * Counters that tell which guarantees a region has. @now advances at each fork and
 * each process seal. A region from before @forked is the parent's, and has lost
 * its pins and locks. One from before @sealed has the guarantees in @held.
 */
static struct {
	unsigned int now;
	unsigned int forked;
	unsigned int sealed;
	unsigned int held;
} epochs = { .now = 1 };

static bool frozen;
static bool overcommitting;
static _Atomic bool holds_growth;
static bool (*_Atomic may_thaw)(void);

static void note_fork(void)
{
	epochs.forked = ++epochs.now;
	epochs.held = 0;
}

static const struct mark_fork_handlers fork_handlers = {
	.child = note_fork,
};

static unsigned int current_epoch(void)
{
	mark_fork_register(MARK_FORK_REGIONS, &fork_handlers);
	return __atomic_load_n(&epochs.now, __ATOMIC_RELAXED);
}

void mark_regions_held(unsigned int guarantees)
{
	__atomic_store_n(&epochs.held, guarantees, __ATOMIC_RELAXED);
	__atomic_store_n(&epochs.sealed,
			 __atomic_add_fetch(&epochs.now, 1, __ATOMIC_RELAXED),
			 __ATOMIC_RELAXED);
}

unsigned int mark_region_guarantees(const struct mark_region *region)
{
	unsigned int guarantees = region->guarantees;
	unsigned int epoch = __atomic_load_n(&region->epoch, __ATOMIC_RELAXED);

	if (!epoch)
		return guarantees;
	if (epoch < epochs.forked)
		guarantees &= ~HELD;
	if (epoch < __atomic_load_n(&epochs.sealed, __ATOMIC_RELAXED))
		guarantees |= __atomic_load_n(&epochs.held, __ATOMIC_RELAXED);
	return guarantees;
}

static int explain_mmap(int err)
{
	if (err == -EAGAIN)
		return mark_fail(
			ENOMEM,
			"cannot map a pool: mlockall() has used up RLIMIT_MEMLOCK (ulimit -l)");
	if (err == -ENOMEM)
		return mark_fail(
			ENOMEM,
			"cannot map a pool: it would pass RLIMIT_DATA (ulimit -d), RLIMIT_AS (ulimit -v) or the commit limit");
	return mark_fail_errno(err, "map a pool");
}

/* If @region has a base already, this replaces what is there. */
static int map(struct mark_region *region, int flags, int fd)
{
	long address = mark_sys_mmap(region->base, region->size, READ_WRITE,
				     flags | (region->base ? MAP_FIXED : 0),
				     fd);

	if (address < 0)
		return explain_mmap(address);
	region->base = (char *)address;
	return 0;
}

static int unmap_and_fail(const struct mark_region *region, int err)
{
	mark_sys(munmap, region->base, region->size);
	return mark_fail_errno(err, "make a pool resident");
}

static int create_pinned(struct mark_region *region, const char *name, int fd)
{
	struct markpool_create create = { .size = sizeof(create),
					  .bytes = region->size,
					  .header_bytes = region->header };
	struct markpool_commit commit = { .size = sizeof(commit) };
	int err;

	memcpy(create.name, name, strnlen(name, sizeof(create.name) - 1));
	err = mark_sys(ioctl, fd, MARKPOOL_IOC_CREATE, &create);
	if (err == -EDQUOT)
		return mark_fail_memlock("pin a pool",
					 create.out_memlock_needed);
	if (err == -ENOSPC)
		return mark_fail(ENOSPC, "this user has too many pools");
	if (err)
		return mark_fail_errno(err, "create a pool");
	err = map(region, MAP_PRIVATE, fd);
	if (err)
		return err;
	mark_fork_copies_pins = true;
	commit.address = (uintptr_t)region->base;
	err = mark_sys(ioctl, fd, MARKPOOL_IOC_COMMIT, &commit);
	if (err)
		return unmap_and_fail(region, err);
	region->guarantees |= HELD | MARK_GUARANTEE_KERNEL_SEALS;
	return 0;
}

static int advise(const struct mark_region *region, int advice)
{
	return mark_sys(madvise, region->base, region->size, advice);
}

static int create_anonymous(struct mark_region *region)
{
	int err = map(region, ANONYMOUS, -1);

	if (err)
		return err;
	/* Take huge pages now if there are any, and have none made later. */
	advise(region, MADV_HUGEPAGE);
	err = advise(region, MADV_POPULATE_WRITE);
	if (err)
		return unmap_and_fail(region, err);
	advise(region, MADV_NOHUGEPAGE);
	region->guarantees |= MARK_GUARANTEE_RESIDENT;
	if (!mark_sys(mlock, region->base, region->size))
		region->guarantees |= MARK_GUARANTEE_LOCKED;
	return 0;
}

int mark_region_create(struct mark_region *region, const char *name,
		       size_t size, size_t header, unsigned int flags)
{
	int fd, err;

	if (!size)
		return mark_fail(EINVAL, "a pool's size cannot be 0");
	err = mark_memory_check(0, "make a pool", size);
	if (err)
		return err;
	*region = (struct mark_region){
		.size = mark_align_up(size, mark_page_size()),
		.header = header,
		.guarantees = MARK_GUARANTEE_BOUNDED,
		.epoch = current_epoch(),
	};
	fd = mark_device_open();
	if (fd == -ENODEV && !(flags & MARK_POOL_PINNED))
		return create_anonymous(region);
	if (fd < 0)
		return fd;
	err = create_pinned(region, name, fd);
	mark_sys(close, fd);
	return err;
}

int mark_region_borrow(struct mark_region *region, void *buffer, size_t size,
		       unsigned int flags)
{
	if (!buffer || size > REGION_MAX)
		return mark_fail(EINVAL, "no buffer has %zu bytes at %p", size,
				 buffer);
	if (flags & MARK_POOL_PINNED)
		return mark_fail(EINVAL, "a caller's buffer cannot be pinned");
	*region = (struct mark_region){ .base = buffer,
					.size = size,
					.guarantees = MARK_GUARANTEE_BOUNDED };
	return 0;
}

/* Pages that are not resident yet count too: the program will touch them. */
static int renew_allowance(struct mark_region *region, size_t size)
{
	uint64_t resident = mark_resident_bytes(0, "RssAnon:"), most;

	most = mark_memory_limit(0).bytes +
	       (resident < region->size ? resident : region->size);
	if (size > most)
		return mark_fail(ENOMEM, "cannot grow a pool: memory is short");
	region->allowance = size + (most - size) / 2;
	return 0;
}

void mark_region_overcommit(void)
{
	__atomic_store_n(&overcommitting, true, __ATOMIC_RELAXED);
}

bool mark_region_is_frozen(const struct mark_region *region)
{
	bool (*spares)(void) = may_thaw;

	return region->freezable &&
	       __atomic_load_n(&frozen, __ATOMIC_RELAXED) &&
	       !(spares && spares());
}

void mark_region_spare(bool (*spares)(void))
{
	may_thaw = spares;
}

static long map_beyond(const struct mark_region *region, size_t bytes)
{
	char *end = region->base + region->size;
	long address = mark_sys_mmap(end, bytes, READ_WRITE,
				     ANONYMOUS | MAP_FIXED_NOREPLACE, -1);

	/* Emulators treat MAP_FIXED_NOREPLACE as a hint, and may map elsewhere. */
	if (address >= 0 && (char *)address != end) {
		mark_sys(munmap, address, bytes);
		return -EEXIST;
	}
	return address;
}

void mark_region_hold_growth(bool holding)
{
	holds_growth = holding;
}

/* Replaces new pages with a pool of the module's, if the seal has pinned the rest. */
static bool pin_pages(long address, size_t bytes)
{
	struct mark_region piece = { .base = (char *)address, .size = bytes };
	int fd, err;

	if (!(__atomic_load_n(&epochs.held, __ATOMIC_RELAXED) &
	      MARK_GUARANTEE_PINNED))
		return false;
	fd = mark_device_open();
	if (fd < 0)
		return false;
	err = create_pinned(&piece, "growth", fd);
	mark_sys(close, fd);
	return !err;
}

/* Makes new pages resident, and locks them if it may. On failure it unmaps them. */
static long hold_pages(long address, size_t bytes)
{
	long err;

	/* Otherwise khugepaged might move pages under a real-time thread. */
	mark_sys(madvise, address, bytes, MADV_NOHUGEPAGE);
	err = mark_sys(madvise, address, bytes, MADV_POPULATE_WRITE);
	if (err) {
		mark_sys(munmap, address, bytes);
		return err;
	}
	mark_sys(mlock, address, bytes);
	return address;
}

int mark_region_grow(struct mark_region *region, size_t bytes)
{
	const bool holding = holds_growth;
	bool pinned;
	long address;

	mark_assert(!(region->guarantees & MARK_GUARANTEE_BOUNDED));
	mark_assert(region->size % mark_page_size() == 0);
	if (mark_region_is_frozen(region))
		return mark_fail(ENOMEM, "cannot grow a pool: it is sealed");
	bytes = mark_align_up(bytes < REGION_MAX ? bytes : REGION_MAX,
			      mark_page_size());
	if (region->size + bytes > region->allowance &&
	    (holding || !__atomic_load_n(&overcommitting, __ATOMIC_RELAXED)) &&
	    renew_allowance(region, region->size + bytes))
		return -ENOMEM;
	region->intended = region->size + bytes;
	address = map_beyond(region, bytes);
	pinned = holding && address >= 0 && pin_pages(address, bytes);
	if (holding && address >= 0 && !pinned)
		address = hold_pages(address, bytes);
	if (address < 0) {
		region->intended = region->size;
		return explain_mmap(address);
	}
	region->size += bytes;
	/* Statistics read it without the pool's lock. */
	if (!pinned || !region->epoch)
		__atomic_store_n(&region->epoch, current_epoch(),
				 __ATOMIC_RELAXED);
	return 0;
}

void mark_region_finish_growth(struct mark_region *region)
{
	long address;

	if (region->intended <= region->size)
		return;
	address = map_beyond(region, region->intended - region->size);
	if (address >= 0 || address == -EEXIST)
		region->size = region->intended;
}

int mark_region_create_beyond(struct mark_region *region,
			      const struct mark_region *first, size_t offset,
			      size_t size)
{
	int err;

	*region = (struct mark_region){ .base = first->base + offset,
					.allowance = FIRST_ALLOWANCE };
	err = mark_region_grow(region, size);
	region->freezable = true;
	return err;
}

/*
 * Picks an address well below the other mappings. The kernel places those next to
 * one another, and errno lies among them. Starting from its address keeps ours as
 * random as theirs.
 */
static char *far_address(void)
{
	static unsigned int slot;
	uintptr_t near = (uintptr_t)&errno, spacing;

	near = near > SPACING / 4 ? near : SPACING / 4;
	spacing = near / SLOTS_MIN < SPACING ? near / SLOTS_MIN : SPACING;
	near -= spacing * (1 + __atomic_fetch_add(&slot, 1, __ATOMIC_RELAXED) %
				       (near / spacing - 1));
	return (char *)(near & -((uintptr_t)2 << 20));
}

int mark_region_create_growing(struct mark_region *region, size_t size,
			       size_t header)
{
	int err = -EEXIST;

	for (int tries = 1; err == -EEXIST && tries < TRIES_MAX; tries++) {
		*region = (struct mark_region){ .base = far_address(),
						.header = header,
						.allowance = FIRST_ALLOWANCE };
		err = mark_region_grow(region, size);
	}
	region->freezable = true;
	return err;
}

void mark_region_freeze(bool freeze)
{
	__atomic_store_n(&frozen, freeze, __ATOMIC_RELAXED);
}

static int protect(const struct mark_region *region, int protection)
{
	return mark_sys(mprotect, region->base + region->header,
			region->size - region->header, protection);
}

static int seal_and_trim(const struct mark_region *region, unsigned int seals,
			 uintptr_t start, uintptr_t end)
{
	struct markpool_seal seal = { .size = sizeof(seal),
				      .seals = seals,
				      .address = (uintptr_t)region->base };
	long err = 0;

	if (start < end) {
		mark_assert(start >= seal.address + region->header);
		mark_assert(end <= seal.address + region->size);
		seal.trim_offset = start - seal.address;
		seal.trim_bytes = end - start;
	}
	if (region->guarantees & MARK_GUARANTEE_KERNEL_SEALS)
		return mark_device_call(MARKPOOL_IOC_SEAL, &seal,
					"seal a pool");
	if (start < end)
		err = mark_sys_mmap((void *)start, end - start, PROT_NONE,
				    ANONYMOUS | MAP_FIXED, -1);
	return err < 0 ? mark_fail_errno(err, "trim a pool") : 0;
}

int mark_region_seal(struct mark_region *region, unsigned int seals,
		     char *unused, size_t unused_bytes)
{
	bool write = seals & MARK_SEAL_WRITE;
	int err;

	if (!region->epoch)
		return write ? mark_fail(
				       EOPNOTSUPP,
				       "a caller's buffer cannot be write-sealed") :
			       0;
	if (write || unused_bytes)
		mark_unused_forget(region);
	if (write && !region->read_only) {
		err = protect(region, PROT_READ);
		if (err)
			return mark_fail_errno(err, "write-seal a pool");
	}
	err = seal_and_trim(region, seals,
			    mark_align_up((uintptr_t)unused, mark_page_size()),
			    ((uintptr_t)unused + unused_bytes) &
				    -mark_page_size());
	if (!err)
		region->read_only |= write;
	else if (write && !region->read_only)
		protect(region, READ_WRITE);
	return err;
}

void mark_region_destroy(struct mark_region *region)
{
	mark_unused_forget(region);
	/* This uses libc's munmap(), so that a sanitizer forgets what was here. */
	if (region->epoch)
		munmap(region->base, region->size);
}

/* SPDX-License-Identifier: MIT */
/* Scripts and styles that markctl carries in itself. build.mk lists them too. */
#ifndef MARKCTL_REPORT_EMBED_H
#define MARKCTL_REPORT_EMBED_H

/* Defines the string @name, which holds @file of this directory. */
#define EMBED(name, file)                                                \
	__asm__(".pushsection .rodata\n" #name                           \
		": .incbin \"tools/markctl/report/" file "\"\n.byte 0\n" \
		".popsection");                                          \
	extern const char name[] __attribute__((visibility("hidden")))

#endif /* MARKCTL_REPORT_EMBED_H */

# The memory orders of the shared-memory protocols: in models for Spin, and as compiled for Arm.
TESTS += %D%/models.tap %D%/arm.tap
EXTRA_DIST += \
	%D%/arm.tap \
	%D%/ballot_box.pml \
	%D%/inboxes.pml \
	%D%/ipc_rendezvous.pml \
	%D%/ipc_without_rts.pml \
	%D%/launch_order.pml \
	%D%/lines.pml \
	%D%/memory.pml \
	%D%/models.tap \
	%D%/packets.pml \
	%D%/protect.pml \
	%D%/votes.pml

# As a build directory's GNUmakefile, this compiles each folder of the library and of the tests as one file, so
# that the headers are read once. The GoogleTest suite is not optimised, apart from its support.

bundles = $(addsuffix bundle.o,$(sort $(dir $(filter %.cpp,$1))))
in_folder = $(strip $(foreach file,$(filter %.cpp,$2),$(if $(filter $1/,$(dir $(file))),$(file))))

override lib_libcore_a_OBJECTS = $(call bundles,$(lib_libcore_a_SOURCES))
override test_weft_test_OBJECTS = $(call bundles,$(test_weft_test_SOURCES)) \
	$(filter contrib/%,$(am_test_weft_test_OBJECTS))
override test_weft_simulation_OBJECTS = test/simulation/bundle.o

include Makefile

bundle_flags = $(core_cppflags) $(core_cxxflags) $(CXXFLAGS)
test/%.o: bundle_flags = $(test_weft_test_CPPFLAGS) $(AM_CXXFLAGS) $(CXXFLAGS) $(if $(filter test/support test/simulation,$*),,-O0)

# A new Makefile rebuilds only the bundles whose files are others now.
.PRECIOUS: %/bundle.cpp
%/bundle.cpp: Makefile
	@$(MKDIR_P) $* && printf '#include "%s"\n' \
		$(call in_folder,$*,$(lib_libcore_a_SOURCES) $(test_weft_test_SOURCES) $(test_weft_simulation_SOURCES)) >$@.new && \
		install -C -m 644 $@.new $@

%/bundle.o: %/bundle.cpp
	$(AM_V_CXX)$(CXX) $(DEFS) $(DEFAULT_INCLUDES) $(bundle_flags) -MMD -MP -c $< -o $@

all_bundles = $(filter %/bundle.o,$(lib_libcore_a_OBJECTS) $(test_weft_test_OBJECTS) $(test_weft_simulation_OBJECTS))
CLEANFILES += $(all_bundles)
-include $(all_bundles:.o=.d)
